#!/usr/bin/env bash
# fuzz.sh SECONDS [TARGET...]
# Runs each fuzzer for that long, from the files and models that the tests make. It needs the `fuzz` preset built.
set -euo pipefail
shopt -s nullglob
root=$(cd "$(dirname "$0")/.." && pwd)
build=$(cd "${WEFT_BUILD_DIR:-$root/build/fuzz}" && pwd)
seconds=$1
shift
declare -A seeds=([model_json]='model json' [run]=model [graph_def]=pb [saved_model]=saved_model [weights]=weights
  [onnx]=onnx [tflite]=tflite [npy]=npy [keras_file]='keras KERAS h5' [csv]=csv [idx]='other gz')
[ $# -gt 0 ] || set -- "${!seeds[@]}"

[ -d "$build/seeds" ] || WEFT_KEEP_SAMPLES=$build/seeds ctest --test-dir "$build" -R '^(io|data|graph_model|layers|onnx|tflite)$'
status=0
for target in "$@"; do
  mkdir -p "$build/runs/$target/corpus"
  cd "$build/runs/$target"
  for kind in ${seeds[$target]}; do cp "$build/seeds/$kind"/* corpus; done
  # With this much coverage, the entropic schedule takes more time than the inputs do.
  options=(-max_total_time="$seconds" -timeout=30 -entropic=0)
  words=$root/tests/fuzz/$target.dict
  [ ! -f "$words" ] || options+=(-dict="$words")
  # Reports go to files, since the process that reads HDF5 has no standard error.
  ASAN_OPTIONS=log_path=report UBSAN_OPTIONS=log_path=report:print_stacktrace=1 WEFT_FUZZ_TARGET=$target \
    "$build/weft_fuzz" corpus "${options[@]}" > log 2>&1 || status=1
  reports=(report.*)
  echo "$target: $(grep -E '^(Done|SUMMARY)' log | head -1), ${#reports[@]} sanitizer reports ($PWD)"
done
exit $status
