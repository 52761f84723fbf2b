#!/usr/bin/env bash
# Prints the folder that holds emcmake, after fetching Emscripten from conda-forge into the user's cache if it must.
set -euo pipefail

version=3.1.58
prefix=${WEFT_EMSCRIPTEN:-${XDG_CACHE_HOME:-$HOME/.cache}/weft/emscripten-$version}

"$(dirname "$0")/install-from-conda.sh" emscripten $version "$prefix" emcmake
echo "$prefix/bin"
