#!/usr/bin/env bash
# Compares the throughput of one-thread ranks with that of one, over an epoch of the convnet example.
# The batch is the same in both, so the ranks divide its work.
#
#     bench/ranks.sh [RANKS [ROUNDS [PROGRAM]]]
set -euo pipefail
ranks=${1:-2}
rounds=${2:-3}
program=${3:-$(dirname "$0")/../build/examples/fashion_mnist}

images_per_second() {
  WEFT_THREADS=1 mpirun --allow-run-as-root --mca plm isolated --mca pml ob1 --mca btl self,vader \
    --mca oob_tcp_if_include lo --bind-to core -n "$1" "$program" 1 | sed -n 's/^images per second //p'
}

# The rounds alternate, and each side keeps its best, so that a busy spell does not fall on one alone.
for ((round = 0; round < rounds; ++round)); do
  one=$(images_per_second 1)
  many=$(images_per_second "$ranks")
  echo "$one $many"
done | awk -v ranks="$ranks" '
  { if ($1 > one) one = $1; if ($2 > many) many = $2 }
  END { if (one > 0) printf "1 rank: %.0f images/s\n%d ranks: %.0f images/s\nspeed-up: %.2f\n", one, ranks, many, many / one }'
