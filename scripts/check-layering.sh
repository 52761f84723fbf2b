#!/usr/bin/env bash
# Fails if a folder includes a header of one that it must not depend on.
set -euo pipefail
cd "$(dirname "$0")/.."

# A folder may use those on earlier lines. Those on one line do not know each other.
layers=(
  platform
  core
  keras_reader
  plan
  backend/reference
  'backend/cpu backend/gpu'
  'backend/cuda backend/webgpu backend/webgl'
  engine
  ops
  autodiff
  io
  data
  train
  distributed
  runner
  'graph_model layers onnx tflite'
  converter
  model_loader
  capi
  wasm
)

status=0
# forbid FOLDER OTHER...
forbid() {
  local folder=$1 others
  shift
  others=$(IFS='|' && echo "$*")
  if [ -d "$folder" ] && git grep -n -E "#include \"($others)/" -- "$folder"; then
    echo "$folder must not include the headers above" >&2
    status=1
  fi
}

for index in "${!layers[@]}"; do
  for folder in ${layers[index]}; do
    later=()
    for other in ${layers[*]:index}; do
      [ "$other" = "$folder" ] || later+=("$other")
    done
    forbid "src/$folder" support "${later[@]}"
  done
done
for client in include js examples; do
  # shellcheck disable=SC2068
  forbid "$client" ${layers[@]}
done
# A benchmark may also use the platform, as to load a library.
# shellcheck disable=SC2068
forbid bench ${layers[@]:1}
# The command shares the library's code for the system, text and files. It computes only through the public headers.
shared_with_cli='platform|core|io|data|layers/format|model_loader'
if git grep -n -E '#include "' -- cli | grep -v -E "#include \"(cli|weft|$shared_with_cli)/"; then
  echo "cli must not include the headers above" >&2
  status=1
fi
# Its own folders also use only those before them.
cli_folders=(model table run train commands parser)
for index in "${!cli_folders[@]}"; do
  for other in "${cli_folders[@]:index+1}"; do forbid "cli/${cli_folders[index]}" "cli/$other"; done
done
for folder in src/*/ src/backend/*/; do
  name=${folder#src/}
  if [[ $name != backend/ && " ${layers[*]} " != *" ${name%/} "* ]]; then
    echo "$folder has no place in the layers of $0" >&2
    status=1
  fi
done
exit $status
