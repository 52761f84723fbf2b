#!/usr/bin/env bash
# install-packages.sh [--node] [PACKAGE...]
# Installs whichever of apt-packages.txt and the arguments are missing. --node adds Node.js, if there is none.
set -euo pipefail

mapfile -t wanted < "$(dirname "$0")/apt-packages.txt"
for argument in "$@"; do
  if [ "$argument" != --node ]; then
    wanted+=("$argument")
  elif ! command -v npm > /dev/null; then
    wanted+=(nodejs npm)
  fi
done

if ! command -v apt-get > /dev/null; then
  echo "This is not Debian or Ubuntu. The build needs your system's equivalents of: ${wanted[*]}" >&2
  exit 0
fi

missing=()
for package in "${wanted[@]}"; do
  [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2> /dev/null)" = installed ] || missing+=("$package")
done
[ ${#missing[@]} -gt 0 ] || exit 0

as_root=()
[ "$(id -u)" = 0 ] || as_root=(sudo)
echo "Installing ${missing[*]}"
"${as_root[@]}" apt-get update -qq
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
