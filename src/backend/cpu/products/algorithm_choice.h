// Picks the algorithm for a convolution or its gradient, from the shapes alone. No operand may be empty.
#pragma once

#include "backend/cpu/convolution/conv_shape.h"

namespace weft::cpu {

/// The operands are x and the filter.
AlgorithmPtr make_convolution(const ConvShape& shape, const AlgorithmOptions& options);
/// The gradient for the input, which is also the transposed convolution. The operands are dy and the filter.
AlgorithmPtr make_input_gradient(const ConvShape& shape, const AlgorithmOptions& options);
/// The operands are x and dy.
AlgorithmPtr make_filter_gradient(const ConvShape& shape, const AlgorithmOptions& options);

// Two input gradients that rearrange the filter, and then run the algorithm that `make_convolution` picks.

/// Only for a stride of 1.
AlgorithmPtr make_mirrored_convolution(const ConvShape& shape, const AlgorithmOptions& options);
/// Null if it would not be quicker than `make_scattered_products`.
AlgorithmPtr make_subpixel_convolution(const ConvShape& shape, const AlgorithmOptions& options);

}  // namespace weft::cpu
