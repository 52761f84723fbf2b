// Sorting, searching and sets.
#pragma once

#include <cstdint>

#include "weft/tensor.h"

namespace weft {

struct ValuesAndIndices {
  Tensor values;
  Tensor indices;
};

/// The `k` largest values along the last axis, largest first. Ties keep their order.
ValuesAndIndices topk(const Tensor& x, std::int64_t k = 1);
/// Whether class `targets[i]` is among the `k` largest of `predictions[i]`.
Tensor in_top_k(const Tensor& predictions, const Tensor& targets, std::int64_t k = 1);

enum class SortOrder : std::uint8_t { Ascending, Descending };

/// The positions that sort `x`. Ties keep their order.
Tensor argsort(const Tensor& x, int axis = -1, SortOrder order = SortOrder::Ascending);
Tensor sort(const Tensor& x, int axis = -1, SortOrder order = SortOrder::Ascending);

/// The first, or the last, position in each row of `sorted` where a value could go and keep the row in order.
Tensor lower_bound(const Tensor& sorted, const Tensor& values);
Tensor upper_bound(const Tensor& sorted, const Tensor& values);

// The shapes of these depend on values, so they compute their arguments at once, and `compile` cannot trace them.

/// The distinct slices along `axis`, in order of appearance, and for each slice of `x` its position among them.
ValuesAndIndices unique(const Tensor& x, int axis = 0);
/// The entries of the vector `x` that are not in `y`, and their positions in `x`.
ValuesAndIndices setdiff1d(const Tensor& x, const Tensor& y);

}  // namespace weft
