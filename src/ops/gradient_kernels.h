// Gradients as ops of their own, for the graphs and the TF.js kernels that name them, such as Conv2DBackpropFilter.
// weft's own differentiation works on primitives, and does not call these.
#pragma once

#include "weft/ops/conv.h"
#include "weft/ops/image.h"
#include "weft/ops/nn.h"
#include "weft/ops/pool.h"

namespace weft {

/// The gradient of the input of `depthwise_conv2d`. The arguments are as for `conv2d_transpose`.
Tensor depthwise_conv2d_transpose(const Tensor& x, const Tensor& filter, const Shape& output_shape,
                                  const ConvOptions& options = {});

/// The gradient of a convolution's filter, given its input and the gradient of its output.
Tensor conv2d_backprop_filter(const Tensor& x, const Tensor& dy, const Shape& filter_shape,
                              const ConvOptions& options = {});
Tensor conv3d_backprop_filter(const Tensor& x, const Tensor& dy, const Shape& filter_shape,
                              const ConvOptions& options = {});
Tensor depthwise_conv2d_backprop_filter(const Tensor& x, const Tensor& dy, const Shape& filter_shape,
                                        const ConvOptions& options = {});

Tensor dilation2d_backprop_input(const Tensor& x, const Tensor& filter, const Tensor& dy,
                                 const ConvOptions& options = {});
Tensor dilation2d_backprop_filter(const Tensor& x, const Tensor& filter, const Tensor& dy,
                                  const ConvOptions& options = {});

/// The gradient of a pool's input `x`, given the gradient of its output.
Tensor max_pool_grad(const Tensor& dy, const Tensor& x, const PoolOptions& options);
Tensor avg_pool_grad(const Tensor& dy, const Tensor& x, const PoolOptions& options);
Tensor max_pool3d_grad(const Tensor& dy, const Tensor& x, const PoolOptions& options);
Tensor avg_pool3d_grad(const Tensor& dy, const Tensor& x, const PoolOptions& options);

Tensor local_response_normalization_grad(const Tensor& dy, const Tensor& x, const LrnOptions& options = {});

namespace image {

/// The gradient of the images, whose {height, width} is `input_size`, given the gradient of the result.
Tensor resize_bilinear_grad(const Tensor& dy, const Ints& input_size, const ResizeOptions& options = {});
Tensor resize_nearest_neighbor_grad(const Tensor& dy, const Ints& input_size, const ResizeOptions& options = {});

}  // namespace image
}  // namespace weft
