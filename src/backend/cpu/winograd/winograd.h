// Winograd's algorithms. Each function returns null if its direct counterpart is estimated to be about as quick.
#pragma once

#include "backend/cpu/convolution/conv_shape.h"

namespace weft::cpu {

/// The operands are x and the filter.
AlgorithmPtr make_winograd_convolution(const ConvShape& shape, const AlgorithmOptions& options);
/// The operands are x and dy.
AlgorithmPtr make_winograd_filter_gradient(const ConvShape& shape, const AlgorithmOptions& options);

}  // namespace weft::cpu
