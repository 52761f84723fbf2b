// The one check of indices: an index out of range is an error, whether or not it has been computed yet.
#pragma once

#include "core/check.h"
#include "weft/tensor.h"

namespace weft {

/// Indices of any integer type as int32. They must lie in [low, limit), where `limits` has one entry for all or one for
/// each coordinate. If they are on the host, this throws now. Otherwise computing the result does. The message is
/// "<subject>: <noun> 7 is not in [0, 4]".
[[nodiscard]] Tensor in_range(const Check& check, const Tensor& indices, const Ints& limits, std::int64_t low = 0,
                              std::string_view noun = "index");

/// A tensor of any dtype in one that TF.js has: floats as float32, and integers as int32, which must hold them.
[[nodiscard]] Tensor narrow(const Check& check, const Tensor& x);

}  // namespace weft
