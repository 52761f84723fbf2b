// Vector code for reductions of float32.
#pragma once

#include <cstdint>

#include "core/primitive.h"

namespace weft::cpu {

/// `count` outputs. Output i folds `length` elements that start at `from[i * step]` and are `stride` apart.
/// Either `step` or `stride` is 1.
struct Fold {
  const void* from;
  void* to;
  std::int64_t count;
  std::int64_t step;
  std::int64_t length;
  std::int64_t stride;
  /// Sums are divided by this.
  float divisor;
};

using FoldFunction = void (*)(const Fold& fold);

/// Dense rows, each of which is mapped to a row of the same length. `to` may be `from`.
struct RowBatch {
  const float* from;
  float* to;
  std::int64_t rows;
  std::int64_t length;
  float epsilon;
};

using RowFunction = void (*)(const RowBatch& batch);

struct RowOps {
  FoldFunction sum;
  FoldFunction max;
  FoldFunction min;
  RowFunction softmax;
  RowFunction log_softmax;
  RowFunction normalize;
  RowFunction rms_normalize;
  /// The position of the first element that is greater than `limit` or is NaN; `count` if there is none.
  std::int64_t (*first_above)(const float* from, std::int64_t count, float limit);
  /// Stores the int32 position of each output's largest or smallest element. `step` is 1, and `length` at least 1.
  void (*arg_best_columns)(const Fold& fold, bool largest);
};

}  // namespace weft::cpu
