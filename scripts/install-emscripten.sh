#!/usr/bin/env bash
# Prints the folder that holds emcmake, after fetching Emscripten from conda-forge into the user's cache if it must.
set -euo pipefail

version=3.1.58
prefix=${WEFT_EMSCRIPTEN:-${XDG_CACHE_HOME:-$HOME/.cache}/weft/emscripten-$version}

if [ ! -e "$prefix/conda-meta/history" ] || [ ! -x "$prefix/bin/emcmake" ]; then
  if ! command -v micromamba > /dev/null; then
    echo "The WebAssembly build needs micromamba (https://mamba.readthedocs.io), to fetch Emscripten $version." >&2
    exit 1
  fi
  echo "Installing Emscripten $version in $prefix" >&2
  micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "emscripten=$version" >&2
fi
echo "$prefix/bin"
