#!/usr/bin/env bash
# install-peers.sh FOLDER
# Installs the runtimes that `make bench` times, each in a folder of its own under FOLDER. It prints only to stderr.
set -euo pipefail
exec >&2

peers=$1
headers=$(cd "$(dirname "$0")/../../node_modules/node-api-headers/include" && pwd)

# provide NAME RECIPE PACKAGE...: runs the recipe, unless NAME already has exactly those packages.
provide() {
  local prefix=$peers/$1 recipe=$2
  shift 2
  [ "$(cat "$prefix/installed.txt" 2> /dev/null)" != "$*" ] || return 0
  echo "Installing $* in $prefix"
  rm -rf "$prefix"
  "$recipe" "$prefix" "$@"
  echo "$*" > "$prefix/installed.txt"
}

from_conda() {
  if ! command -v micromamba > /dev/null; then
    echo "Fetching the peers needs micromamba (https://mamba.readthedocs.io)."
    exit 1
  fi
  micromamba create --quiet --yes --override-channels --channel conda-forge --prefix "$@"
}

# These run on TensorFlow's Python. Their other dependencies serve tools that the benchmark does not use.
from_pypi() {
  "$peers/tensorflow/bin/python" -m pip install --quiet --no-deps --root-user-action ignore --target "$@"
}

# tfjs-node's installer would download TensorFlow 2.9 from outside npm, so its addon is linked with conda's instead.
from_npm() {
  npm install --loglevel error --ignore-scripts --no-audit --no-fund --prefix "$@"
  local package=$1/node_modules/@tensorflow/tfjs-node tensorflow=$peers/tensorflow
  mkdir -p "$package/lib/napi-v8"
  c++ -O2 -std=c++17 -fPIC -shared -w -o "$package/lib/napi-v8/tfjs_binding.node" "$package"/binding/*.cc \
    -I "$headers" -I "$package" -I "$tensorflow/include" -I "$tensorflow/include/tensorflow" \
    -L "$tensorflow/lib" -ltensorflow -ltensorflow_framework -Wl,-rpath,"$tensorflow/lib"
}

mkdir -p "$peers"
provide tensorflow from_conda python=3.12 pip numpy=2.5.4 tensorflow-cpu=2.19.1 'libtensorflow=2.19.1=cpu*' \
  keras=3.15.1 tf-keras=2.19.0 onnx=1.20.0
provide tf2onnx from_pypi tf2onnx==1.17.0
provide litert from_pypi ai-edge-litert==2.4.1 numpy==2.5.4
provide openvino from_pypi openvino==2026.4.0
provide pytorch from_conda python=3.13 numpy=2.5.4 pytorch-cpu=2.14.1
provide node from_npm @tensorflow/tfjs{,-backend-wasm,-node}@4.22.0 onnxruntime-node@1.30.0
