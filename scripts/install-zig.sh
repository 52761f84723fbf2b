#!/usr/bin/env bash
# Prints the path of zig, whose Clang compiles for every system, after fetching it from conda-forge into the user's
# cache if it must.
set -euo pipefail

version=0.15.2
prefix=${XDG_CACHE_HOME:-$HOME/.cache}/weft/zig-$version

if [ ! -e "$prefix/conda-meta/history" ] || [ ! -x "$prefix/bin/zig" ]; then
  if ! command -v micromamba > /dev/null; then
    echo "Release builds need micromamba (https://mamba.readthedocs.io), to fetch zig $version." >&2
    exit 1
  fi
  echo "Installing zig $version in $prefix" >&2
  micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "zig=$version" >&2
fi
echo "$prefix/bin/zig"
