#!/usr/bin/env bash
# enter-root.sh ROOT PROGRAM ARGUMENT...
# Runs a program with only the libraries in ROOT. It sees the folders for work, and Arm programs run under qemu. All of
# that holds in a namespace of its own, which needs Linux 6.7 for Arm.
set -euo pipefail
[ -n "${WEFT_IN_NAMESPACE:-}" ] || WEFT_IN_NAMESPACE=1 exec unshare --user --map-root-user --mount "$0" "$@"
unset WEFT_IN_NAMESPACE
root=$1
shift

for folder in /dev /proc /sys /tmp "$HOME" "/$(realpath "$0" | cut -d / -f 2)"; do
  mkdir -p "$root$folder"
  mountpoint -q "$root$folder" || mount --rbind "$folder" "$root$folder"
done
if [ -e "$root/lib/ld-linux-aarch64.so.1" ]; then
  mkdir -p "$root/binfmt"
  mount -t binfmt_misc none "$root/binfmt"
  cat /usr/lib/binfmt.d/qemu-aarch64.conf > "$root/binfmt/register"
fi
exec unshare --root "$root" --wd "$PWD" "$@"
