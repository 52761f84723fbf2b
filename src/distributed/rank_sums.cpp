#include <algorithm>

#include "core/check.h"
#include "distributed/rank_sums.h"
#include "engine/record.h"
#include "weft/ops/shape.h"

namespace weft::distributed {
namespace {

// Small buckets pay a link's latency more often, and large ones leave more to send once the computing is over.
constexpr std::int64_t kSmallestBucket = 1 << 16;
constexpr std::int64_t kLargestBucket = 6 << 20;
constexpr std::int64_t kBucketsAimedAt = 8;

}  // namespace

Tensors RankSums::operator()(const Tensors& tensors) {
  std::int64_t elements = 0;
  for (const Tensor& x : tensors) elements += x.size();
  const std::int64_t full = std::clamp(elements / kBucketsAimedAt, kSmallestBucket, kLargestBucket);
  Tensors sums;
  Tensors bucket;
  std::int64_t filled = 0;
  for (const Tensor& x : tensors) {
    bucket.push_back(x);
    filled += x.size();
    if (filled < full && &x != &tensors.back()) continue;
    for (Tensor& sum : sum_bucket(std::exchange(bucket, {}))) sums.push_back(std::move(sum));
    filled = 0;
  }
  return sums;
}

Tensors RankSums::sum_bucket(const Tensors& tensors) {
  Tensors flat;
  for (const Tensor& x : tensors) flat.push_back(flatten(x));
  const Tensor joined = concat(flat);
  Check{"all_reduce"}(is_traced(joined), "the values must depend on an input or a variable of the function");
  const Tensor total = record({Prim::AllReduce, type_of(joined), AllReduceAttrs{buckets_++}}, {joined});
  Tensors sums;
  std::int64_t offset = 0;
  for (const Tensor& x : tensors) {
    sums.push_back(reshape(slice_axis(total, 0, offset, x.size()), x.shape()));
    offset += x.size();
  }
  return sums;
}

}  // namespace weft::distributed
