// Plain scalar code for every primitive: the oracle for tests. The engine also uses it for tensors of a few elements,
// where a plan would cost more than the arithmetic.
#pragma once

#include <span>

#include "core/backend.h"

namespace weft::reference {

/// Computes one operation, which is not a leaf, into `output`.
void compute(const Operation& op, std::span<const ArrayView> inputs, void* output);

const Backend& backend();

/// The result of DynamicScale for values from `low` to `high`, which include 0.
void scale_for_range(float low, float high, float* scale_and_zero);

}  // namespace weft::reference
