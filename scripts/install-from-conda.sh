#!/usr/bin/env bash
# install-from-conda.sh PACKAGE VERSION PREFIX PROGRAM
# Fetches a package from conda-forge into PREFIX, unless that has PROGRAM already. It prints only to stderr.
set -euo pipefail

package=$1 version=$2 prefix=$3 program=$4

if [ ! -e "$prefix/conda-meta/history" ] || [ ! -x "$prefix/bin/$program" ]; then
  if ! command -v micromamba > /dev/null; then
    echo "This build needs micromamba (https://mamba.readthedocs.io), to fetch $package $version." >&2
    exit 1
  fi
  echo "Installing $package $version in $prefix" >&2
  micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "$package=$version" >&2
fi
