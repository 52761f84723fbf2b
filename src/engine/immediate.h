// The operations that are computed as they are recorded, on the host and without a plan.
#pragma once

#include <span>

#include "core/node.h"

namespace weft {

/// Whether the inputs are on the host, and so few that a plan would cost more than the arithmetic.
bool is_trivial(const Operation& op, std::span<const Tensor> inputs);

/// Whether the op slices a contiguous range of a stored array. Copying that at once keeps the offset out of the plan's
/// cache key.
bool is_contiguous_slice(const Operation& op, std::span<const Tensor> inputs);

/// Computes the inputs if need be, then the operation.
BufferPtr compute_on_host(const Operation& op, std::span<const Tensor> inputs);

}  // namespace weft
