#!/usr/bin/env bash
# fuzz.sh SECONDS [TARGET...]
# Runs each fuzzer for that long, from the files and models that the tests make. It needs the `fuzz` preset built.
set -euo pipefail
build=$(cd "${WEFT_BUILD_DIR:-$(dirname "$0")/../build/fuzz}" && pwd)
LSAN_OPTIONS=suppressions=$(cd "$(dirname "$0")/.." && pwd)/cmake/leak_suppressions.txt:print_suppressions=0
export LSAN_OPTIONS
seconds=$1
shift
declare -A seeds=([model_json]=model [run]=model [graph_def]=pb [saved_model]=saved_model [weights]=weights [npy]=npy
  [keras_file]='keras h5' [csv]=csv [idx]=other)
[ $# -gt 0 ] || set -- "${!seeds[@]}"

[ -d "$build/seeds" ] || WEFT_KEEP_SAMPLES=$build/seeds ctest --test-dir "$build" -R '^(io|data|graph_model|layers)$'
status=0
for target in "$@"; do
  mkdir -p "$build/runs/$target/corpus"
  cd "$build/runs/$target"
  for kind in ${seeds[$target]}; do cp "$build/seeds/$kind"/* corpus; done
  WEFT_FUZZ_TARGET=$target "$build/weft_fuzz" corpus -max_total_time="$seconds" -timeout=30 > log 2>&1 || status=1
  echo "$target: $(grep -E '^(Done|SUMMARY)' log | head -1) ($PWD)"
done
exit $status
