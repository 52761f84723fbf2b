#!/usr/bin/env bash
# unpack-debian.sh ROOT SUITE PACKAGE
# Unpacks a package of any release of Debian into a folder, without what it depends on.
set -euo pipefail
root=$1 suite=$2 package=$3
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
mkdir -p lists/partial
echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] http://deb.debian.org/debian $suite main" > sources.list
apt=(apt-get -qq -o "Dir::Etc::SourceList=$work/sources.list" -o Dir::Etc::SourceParts=- -o "Dir::State=$work"
  -o Dir::State::status=/dev/null -o "Dir::Cache=$work" -o APT::Sandbox::User="$(id -un)")
"${apt[@]}" update --error-on=any
"${apt[@]}" download "$package"
dpkg-deb --extract ./*.deb "$root"
