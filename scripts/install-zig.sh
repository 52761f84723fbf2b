#!/usr/bin/env bash
# Prints the path of zig, whose Clang compiles for every system, after fetching it from conda-forge into the user's
# cache if it must.
set -euo pipefail

version=0.15.2
prefix=${XDG_CACHE_HOME:-$HOME/.cache}/weft/zig-$version

"$(dirname "$0")/install-from-conda.sh" zig $version "$prefix" zig
echo "$prefix/bin/zig"
