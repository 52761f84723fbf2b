#!/usr/bin/env bash
# Prints a folder with CUDA's headers and NVRTC, after fetching them from conda-forge into the user's cache if it must.
# That is enough to build the CUDA back end and to compile its kernels, on a machine with no toolkit and no GPU.
set -euo pipefail

# A binary needs libraries that are at least as new as its headers.
packages=(cuda-cudart-dev_linux-64=13.0.96 cuda-crt-dev_linux-64=13.0.88 cuda-cccl_linux-64=13.0.85
  cuda-nvrtc-dev=13.0.88 cuda-nvrtc=13.0.88 libcublas-dev=13.1.0.3 libcudnn-dev=9.12.0.46)
nccl=nccl=2.22.3.1
prefix=${XDG_CACHE_HOME:-$HOME/.cache}/weft/cuda-$(cksum <<< "${packages[*]} $nccl" | cut -d ' ' -f 1)
toolkit=$prefix/targets/x86_64-linux

# fetch PREFIX PACKAGE...: without the dependencies, which are gigabytes of libraries that only a GPU can use.
fetch() {
  micromamba create --yes --no-deps --override-channels --channel conda-forge --prefix "$@" > /dev/null
}

if [ ! -e "$toolkit/include/nccl.h" ]; then
  if ! command -v micromamba > /dev/null; then
    echo "Fetching CUDA's headers needs micromamba (https://mamba.readthedocs.io)." >&2
    exit 1
  fi
  echo "Installing CUDA's headers and NVRTC in $prefix" >&2
  fetch "$prefix" "${packages[@]}"
  # This package is built for another CUDA, and only its header is used.
  fetch "$prefix/nccl" "$nccl"
  cp "$prefix"/include/cudnn*.h "$prefix/nccl/include/nccl.h" "$toolkit/include"
  rm -r "$prefix/nccl"
fi
echo "$toolkit"
