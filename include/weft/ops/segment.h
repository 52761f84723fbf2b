// Reductions over groups of rows, which int32 ids name.
#pragma once

#include <cstdint>

#include "weft/tensor.h"

namespace weft {

// `ids` has the shape of the first axes of `x`. Ids outside [0, count) are dropped. An empty segment gives 0 for a sum
// or a mean, 1 for a product, and the dtype's lowest or highest finite value for a maximum or a minimum.
Tensor unsorted_segment_sum(const Tensor& x, const Tensor& ids, std::int64_t count);
Tensor unsorted_segment_mean(const Tensor& x, const Tensor& ids, std::int64_t count);
Tensor unsorted_segment_prod(const Tensor& x, const Tensor& ids, std::int64_t count);
Tensor unsorted_segment_max(const Tensor& x, const Tensor& ids, std::int64_t count);
Tensor unsorted_segment_min(const Tensor& x, const Tensor& ids, std::int64_t count);

// `ids` is a sorted vector, which is read at once to count the segments. An empty one gives 0, or 1 for a product.
Tensor segment_sum(const Tensor& x, const Tensor& ids);
Tensor segment_mean(const Tensor& x, const Tensor& ids);
Tensor segment_prod(const Tensor& x, const Tensor& ids);
Tensor segment_max(const Tensor& x, const Tensor& ids);
Tensor segment_min(const Tensor& x, const Tensor& ids);

/// Counts each value in [0, size), as float32, or sums its weights unless they are empty or left out.
Tensor bincount(const Tensor& x, const Tensor& weights, std::int64_t size);
/// The same for a vector, or for each row of a matrix. `binary_output` gives 1 for any count above 0.
Tensor dense_bincount(const Tensor& x, const Tensor& weights, std::int64_t size, bool binary_output = false);
/// int32 [classes, classes]: how often each label (row) met each prediction (column).
Tensor confusion_matrix(const Tensor& labels, const Tensor& predictions, std::int64_t classes);

}  // namespace weft
