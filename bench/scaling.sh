#!/usr/bin/env bash
# Shows how CPU time and peak memory grow when a graph, a CSV file or a batch is ten times as large.
# Each figure is the least of three runs on one thread. It needs GNU time.
#
#     bench/scaling.sh [WEFT]
set -euo pipefail
weft=$(realpath "${1:-$(dirname "$0")/../build/weft}")
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
cd "$work"

# floats COUNT: bytes that read as small normal numbers.
floats() { head -c "$(($1 * 4))" /dev/zero | tr '\0' '\074'; }

# npy ROWS COLUMNS
npy() {
  printf '\x93NUMPY\x01\x00\x76\x00%-117s\n' "{'descr': '<f4', 'fortran_order': False, 'shape': ($1, $2), }"
  floats "$(($1 * $2))"
}

# dense_model INPUTS LAYERS UNITS: a layers model with its weights, in the folder `model`.
dense_model() {
  floats "$((($1 + ($2 - 1) * $3 + $2) * $3))" >model/weights.bin
  awk -v inputs="$1" -v layers="$2" -v units="$3" 'BEGIN {
    printf "{\"format\": \"layers-model\", \"modelTopology\": {\"class_name\": \"Sequential\", \"config\": {\"layers\": ["
    printf "{\"class_name\": \"InputLayer\", \"config\": {\"name\": \"x\", \"batch_input_shape\": [null, %d]}}", inputs
    for (i = 0; i < layers; ++i)
      printf ", {\"class_name\": \"Dense\", \"config\": {\"name\": \"d%d\", \"units\": %d, \"activation\": \"tanh\"}}", i, units
    printf "]}}, \"weightsManifest\": [{\"paths\": [\"weights.bin\"], \"weights\": ["
    for (i = 0; i < layers; ++i) {
      printf "%s{\"name\": \"d%d/kernel\", \"shape\": [%d, %d], \"dtype\": \"float32\"}", i ? ", " : "", i, i ? units : inputs, units
      printf ", {\"name\": \"d%d/bias\", \"shape\": [%d], \"dtype\": \"float32\"}", i, units
    }
    print "]}]}"
  }' >model/model.json
}

# graph_model NODES: residual blocks of a weight, a product, an activation and a sum.
graph_model() {
  floats "$(($1 * 32 * 32 / 4))" >model/weights.bin
  awk -v blocks="$(($1 / 4))" '
    function node(name, op, inputs) { printf ", {\"name\": \"%s\", \"op\": \"%s\", \"input\": [%s]}", name, op, inputs }
    function quoted(name) { return "\"" name "\"" }
    BEGIN {
      printf "{\"format\": \"graph-model\", \"modelTopology\": {\"node\": [{\"name\": \"x0\", \"op\": \"Placeholder\"}"
      for (i = 0; i < blocks; ++i) {
        node("w" i, "Const", "")
        node("p" i, "MatMul", quoted("x" i) ", " quoted("w" i))
        node("a" i, "Tanh", quoted("p" i))
        node("x" i + 1, "AddV2", quoted("x" i) ", " quoted("a" i))
      }
      printf "]}, \"weightsManifest\": [{\"paths\": [\"weights.bin\"], \"weights\": ["
      for (i = 0; i < blocks; ++i) printf "%s{\"name\": \"w%d\", \"shape\": [32, 32], \"dtype\": \"float32\"}", i ? ", " : "", i
      print "]}]}"
    }' >model/model.json
}

# table ROWS FEATURES
table() {
  awk -v rows="$1" -v features="$2" 'BEGIN {
    for (j = 0; j < features; ++j) printf "c%d,", j
    print "label"
    for (i = 0; i < rows; ++i) {
      for (j = 0; j < features; ++j) printf "%.4f,", rand()
      print i % 2
    }
  }' >table.csv
}

run=(run model --input x.npy --out-dir out)
run_table=(run model --input table.csv --ignore label --out-dir out)
train=(train model --csv table.csv --label label --loss mse --optimizer sgd --epochs 1 --batch-size 256 --quiet)

# Each of these writes the files for one size, and sets `arguments`.
graph_nodes() { graph_model "$1" && npy 4 32 >x.npy && arguments=("${run[@]}"); }
layers() { dense_model 32 "$1" 32 && npy 4 32 >x.npy && arguments=("${run[@]}"); }
csv_rows_to_run() { dense_model 10 1 1 && table "$1" 10 && arguments=("${run_table[@]}"); }
csv_rows_to_train() { dense_model 10 1 1 && table "$1" 10 && arguments=("${train[@]}"); }
csv_columns() { dense_model "$1" 1 1 && table 100 "$1" && arguments=("${train[@]}"); }
batch() { dense_model 784 3 256 && npy "$1" 784 >x.npy && arguments=("${run[@]}"); }

# measure CASE SIZE: prints CPU seconds and peak megabytes.
measure() {
  mkdir -p model
  "$1" "$2"
  # The shell's clock is finer than that of GNU time.
  local TIMEFORMAT='%3U %3S'
  for _ in 1 2 3; do
    { time command time -o peak -f %M "$weft" "${arguments[@]}" --threads 1 >/dev/null 2>&3; } 3>&2 2>seconds || exit
    echo "$(<seconds) $(<peak)"
  done | awk 'NR == 1 || $1 + $2 < time { time = $1 + $2 } NR == 1 || $3 < peak { peak = $3 } END { print time, peak / 1024 }'
}

printf '%-18s %20s %24s %22s\n' case size 'CPU seconds' 'peak MB'
for entry in graph_nodes:5000 layers:1000 csv_rows_to_run:50000 csv_rows_to_train:50000 csv_columns:1000 batch:4000; do
  name=${entry%:*} size=${entry#*:}
  usual=$(measure "$name" "$size")
  tenfold=$(measure "$name" "$((size * 10))")
  echo "$name $size $usual $tenfold" | awk '{
    printf "%-18s %8d -> %8d %6.3f -> %5.3f (%4.1f x) %5.0f -> %4.0f (%4.1f x)\n", $1, $2, $2 * 10, $3, $5, $5 / $3, $4, $6, $6 / $4
  }'
done
