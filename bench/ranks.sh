#!/usr/bin/env bash
# Compares the throughput of one-thread ranks with that of one, over an epoch of the convnet example.
# The batch is the same in both, so the ranks divide its work.
# The ceiling is what as many unconnected processes reach at the pace of the slowest: the machine's own limit.
#
#     bench/ranks.sh [RANKS [ROUNDS [PROGRAM [DATA_FOLDER]]]]
set -euo pipefail
ranks=${1:-2}
rounds=${2:-5}
program=${3:-$(dirname "$0")/../build/examples/fashion_mnist}
data=("${@:4:1}")

# images_per_second COUNT [WRAPPER...] prints a line for each process that reports.
images_per_second() {
  local output
  if ! output=$(WEFT_THREADS=1 mpirun --allow-run-as-root --mca plm isolated --mca pml ob1 --mca btl self,vader \
    --mca oob_tcp_if_include lo --bind-to core -n "$1" "${@:2}" "$program" 1 "${data[@]}" 2>&1 </dev/null); then
    echo "$output" >&2
    return 1
  fi
  sed -n 's/.*images per second //p' <<<"$output"
}

# Without mpirun's variables, each process trains alone.
ceiling() {
  images_per_second "$ranks" env -i WEFT_THREADS=1 | sort -g | awk -v ranks="$ranks" 'NR == 1 { print ranks * $1 }'
}

median() {
  printf '%s\n' "$@" | sort -g | awk '{ x[NR] = $1 } END { print (x[int((NR + 1) / 2)] + x[int(NR / 2) + 1]) / 2 }'
}

# report LABEL ONE MANY CEILING
report() {
  awk -v label="$1" -v one="$2" -v many="$3" -v most="$4" -v ranks="$ranks" 'BEGIN {
    printf "%s: 1 rank %.0f images/s, %d ranks %.0f images/s, speed-up %.2f, ceiling %.2f\n",
      label, one, ranks, many, many / one, most / one
  }'
}

# The order is reversed in every other round, so that a machine whose speed drifts favours no side.
one=()
many=()
most=()
for ((round = 1; round <= rounds; ++round)); do
  if ((round % 2 == 1)); then one[round]=$(images_per_second 1); else most[round]=$(ceiling); fi
  many[round]=$(images_per_second "$ranks")
  if ((round % 2 == 0)); then one[round]=$(images_per_second 1); else most[round]=$(ceiling); fi
  report "round $round" "${one[round]}" "${many[round]}" "${most[round]}"
done
report median "$(median "${one[@]}")" "$(median "${many[@]}")" "$(median "${most[@]}")"
