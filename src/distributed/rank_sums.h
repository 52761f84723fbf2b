#pragma once

#include "weft/tensor.h"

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

}  // namespace weft::distributed
