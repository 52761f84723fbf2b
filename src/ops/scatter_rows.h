#pragma once

#include "core/check.h"
#include "core/primitive.h"
#include "weft/tensor.h"

namespace weft {

/// Scatter along the first axis of `base`, for every dtype. `updates` holds one row for each of `positions`.
Tensor scatter_rows(const Check& check, ScatterOp op, const Tensor& base, const Tensor& positions,
                    const Tensor& updates);

}  // namespace weft
