#!/usr/bin/env bash
# test-aarch64.sh [SUITE...]
# Cross-compiles for 64-bit Arm, and runs suites of tests under qemu-user: by default, those of the NEON kernels.
set -euo pipefail
cd "$(dirname "$0")/.."
scripts/install-packages.sh g++-aarch64-linux-gnu qemu-user
sysroot=$PWD/build/aarch64/sysroot
[ $# -gt 0 ] || set -- backend_cpu plan ops

# The Arm libraries are unpacked beside the build, as several cannot be installed next to the machine's own.
unpack_libraries() {
  local work=$sysroot.partial
  rm -rf "$work"
  mkdir -p "$work/lists/partial" "$work/archives/partial" "$work/root"
  local apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o "Dir::State=$work"
    -o Dir::State::status=/dev/null -o "Dir::Cache=$work" -o APT::Sandbox::User="$(id -un)")
  "${apt[@]}" update
  grep -e '-dev$' scripts/apt-packages.txt | grep -v mpi | xargs "${apt[@]}" install --download-only --no-install-recommends
  # The cross compiler brings its own C library, whose headers do not mix with those of another revision.
  rm -f "$work"/archives/{libc6,libc6-dev,linux-libc-dev}_*.deb
  for package in "$work"/archives/*.deb; do dpkg-deb --extract "$package" "$work/root"; done
  find "$work/root" -type l -lname '/*' | while read -r link; do ln -sfnr "$work/root$(readlink "$link")" "$link"; done
  mv "$work/root" "$sysroot"
  rm -rf "$work"
}
[ -d "$sysroot" ] || unpack_libraries

cmake --preset aarch64
cmake --build --preset aarch64 --parallel "$(nproc)" --target "${@/%/_test}"
ctest --preset aarch64 --parallel "$(nproc)" -R "^($(IFS='|' && echo "$*"))$"
