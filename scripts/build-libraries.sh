#!/usr/bin/env bash
# build-libraries.sh PLATFORM
# Prints a folder with the libraries that weft uses, after building them into the user's cache if it must.
# PLATFORM is one of cmake/zig.cmake, or wasm.
set -euo pipefail
cd "$(dirname "$0")/.."
platform=$1

sources=$(scripts/fetch-sources.sh)
prefix=$sources/built-$(cat cmake/libraries/CMakeLists.txt cmake/zig.cmake | cksum | cut -d ' ' -f 1)/$platform

if [ ! -e "$prefix/complete" ]; then
  echo "Building the libraries for $platform" >&2
  options=(-S cmake/libraries -B "$prefix/work" -G Ninja -DCMAKE_BUILD_TYPE=Release "-DCMAKE_INSTALL_PREFIX=$prefix"
    "-DSOURCES=$sources" -DCMAKE_C_FLAGS_RELEASE="-O2 -DNDEBUG" -DCMAKE_CXX_FLAGS_RELEASE="-O2 -DNDEBUG")
  mkdir -p "$prefix"
  if [ "$platform" = wasm ]; then
    PATH=$(scripts/install-emscripten.sh):$PATH
    configure=(emcmake cmake)
  else
    scripts/install-packages.sh nasm >&2
    configure=(cmake --toolchain "$PWD/cmake/zig.cmake" "-DWEFT_ZIG=$(scripts/install-zig.sh)" "-DWEFT_PLATFORM=$platform")
  fi
  { "${configure[@]}" "${options[@]}" && cmake --build "$prefix/work" --parallel "$(nproc)"; } > "$prefix/log" 2>&1 ||
    { tail -n 60 "$prefix/log" >&2 && exit 1; }
  rm -r "$prefix/work"
  touch "$prefix/complete"
fi
echo "$prefix"
