#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "core/primitive.h"
#include "distributed/transport.h"

namespace weft::distributed {

/// How the body of a `ParallelFunction` adds values across the ranks.
class RankSums {
 public:
  /// For each float32 tensor, its sum over all ranks. They travel in buckets, and each bucket sets off as soon as it is
  /// computed, so list first those that are ready first.
  Tensors operator()(const Tensors& tensors);

 private:
  Tensors sum_bucket(const Tensors& tensors);

  int buckets_ = 0;
};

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
