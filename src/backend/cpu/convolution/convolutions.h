// The algorithms for convolutions and their gradients that sum products directly. No operand may be empty.
#pragma once

#include "backend/cpu/convolution/conv_shape.h"

namespace weft::cpu {

// Convolutions. The operands are x and the filter.

AlgorithmPtr make_direct_convolution(const ConvShape& shape, const AlgorithmOptions& options);
AlgorithmPtr make_depthwise_convolution(const ConvShape& shape);
/// Null unless bf16 is asked for, the processor has it, and the shape gains by it.
AlgorithmPtr make_bf16_convolution(const ConvShape& shape, const AlgorithmOptions& options);

// The gradient for the input. The operands are dy and the filter.

AlgorithmPtr make_scattered_products(const ConvShape& shape, const AlgorithmOptions& options);

// Gradients for the filter. The operands are x and dy.

AlgorithmPtr make_direct_filter_gradient(const ConvShape& shape, const AlgorithmOptions& options);
/// Only for one output channel from each input channel.
AlgorithmPtr make_depthwise_filter_gradient(const ConvShape& shape, const AlgorithmOptions& options);

}  // namespace weft::cpu
