#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "core/primitive.h"
#include "distributed/rank_sums.h"
#include "distributed/transport.h"

namespace weft::distributed {

/// A compiled function that all ranks call together. It runs as a few cached plans: one ends where a bucket is full,
/// and the next computes while that bucket travels.
class ParallelFunction {
 public:
  using Body = std::function<Tensors(const Tensors& inputs, RankSums& sum_over_ranks)>;

  explicit ParallelFunction(Body body);

  Tensors operator()(const Tensors& inputs, Transport& transport) const;

 private:
  struct Traces;
  std::shared_ptr<Traces> traces_;
};

}  // namespace weft::distributed
