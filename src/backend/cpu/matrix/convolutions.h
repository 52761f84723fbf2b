// The algorithms for convolutions and their gradients. No operand may be empty.
#pragma once

#include "backend/cpu/matrix/conv_shape.h"

namespace weft::cpu {

/// (x, filter), by the algorithm that suits the shape.
AlgorithmPtr make_convolution(const ConvShape& shape, const AlgorithmOptions& options);
AlgorithmPtr make_direct_convolution(const ConvShape& shape, const AlgorithmOptions& options);
AlgorithmPtr make_depthwise_convolution(const ConvShape& shape);
/// Null if it would not be quicker than the direct algorithm.
AlgorithmPtr make_winograd_convolution(const ConvShape& shape, const AlgorithmOptions& options);

/// Null unless bf16 is asked for, the processor has it, and the shape gains by it.
AlgorithmPtr make_bf16_convolution(const ConvShape& shape, const AlgorithmOptions& options);

/// (dy, filter).
AlgorithmPtr make_input_gradient(const ConvShape& shape, const AlgorithmOptions& options);
AlgorithmPtr make_scattered_products(const ConvShape& shape, const AlgorithmOptions& options);
/// Null if it would not be quicker than scattering products.
AlgorithmPtr make_subpixel_convolution(const ConvShape& shape, const AlgorithmOptions& options);
/// (x, dy).
AlgorithmPtr make_filter_gradient(const ConvShape& shape, const AlgorithmOptions& options);
AlgorithmPtr make_direct_filter_gradient(const ConvShape& shape, const AlgorithmOptions& options);
/// Null if it would not be quicker than the direct algorithm.
AlgorithmPtr make_winograd_filter_gradient(const ConvShape& shape, const AlgorithmOptions& options);

}  // namespace weft::cpu
