#!/usr/bin/env bash
# Prints a folder with the sources of the libraries that release and WebAssembly builds compile for themselves, after
# fetching them into the user's cache if it must. They are Debian's, for its security fixes and its signatures.
set -euo pipefail

libraries=({cli11,giflib,libcrcutil,libcsv,libpng1.6}/bookworm
  {curl,farmhash,fast-float,fmtlib,fp16,hdf5,highway,libaec,libjpeg-turbo,mbedtls,pcre2,protozero,rapidjson}/trixie
  {utf8proc,zlib}/trixie)
folder=${XDG_CACHE_HOME:-$HOME/.cache}/weft/sources-$(cksum <<< "${libraries[*]}" | cut -d ' ' -f 1)

if [ ! -d "$folder" ]; then
  "$(dirname "$0")/install-packages.sh" debian-archive-keyring dpkg-dev >&2
  echo "Fetching the libraries' sources into $folder" >&2
  work=$folder.partial
  rm -rf "$work"
  mkdir -p "$work/apt/lists/partial"
  cd "$work/apt"
  keys=/usr/share/keyrings/debian-archive-keyring.gpg
  printf "deb-src [signed-by=$keys] http://deb.debian.org/debian %s main\n" bookworm trixie > sources.list
  apt=(apt-get -qq -o "Dir::Etc::SourceList=$PWD/sources.list" -o Dir::Etc::SourceParts=- -o "Dir::State=$PWD"
    -o Dir::State::status=/dev/null -o "Dir::Cache=$PWD" -o APT::Sandbox::User="$(id -un)")
  "${apt[@]}" update --error-on=any >&2
  "${apt[@]}" source --download-only --only-source "${libraries[@]}" > /dev/null
  for library in "${libraries[@]%/*}"; do
    # apt has checked them against the signed index.
    dpkg-source --no-check --extract "$library"_*.dsc "../$library" > /dev/null 2> log || { cat log >&2 && exit 1; }
  done
  cd /
  rm -r "$work/apt" "$work"/*.orig.*
  mv "$work" "$folder"
fi
echo "$folder"
