// Checks of the sorted int32 vectors that divide values into rows. Both read their argument.
#pragma once

#include <span>

#include "core/check.h"
#include "weft/tensor.h"

namespace weft {

/// The number of segments that ascending ids name: the last plus 1.
std::int64_t count_sorted_ids(const Check& check, const Tensor& ids);
/// Offsets that start at 0, never fall, and do not pass `total`.
std::span<const std::int32_t> read_splits(const Check& check, const Tensor& splits, std::int64_t total);

}  // namespace weft
