// Convolutions, on float32. An input may lack its batch axis, and then so does the result.
#pragma once

#include "weft/ops/padding.h"
#include "weft/tensor.h"

namespace weft {

/// Strides and dilations have an entry for each spatial axis, or one for all.
struct ConvOptions {
  Ints strides = 1;
  Padding padding = Padding::Valid;
  Ints dilations = 1;
  DataFormat data_format = DataFormat::ChannelsLast;
};

/// The filter is [window..., channels / groups, outputs], so one with fewer channels than `x` makes groups.
Tensor conv1d(const Tensor& x, const Tensor& filter, const ConvOptions& options = {});
Tensor conv2d(const Tensor& x, const Tensor& filter, const ConvOptions& options = {});
Tensor conv3d(const Tensor& x, const Tensor& filter, const ConvOptions& options = {});
/// The filter is [height, width, channels, multiplier].
Tensor depthwise_conv2d(const Tensor& x, const Tensor& filter, const ConvOptions& options = {});
Tensor separable_conv2d(const Tensor& x, const Tensor& depthwise_filter, const Tensor& pointwise_filter,
                        const ConvOptions& options = {});

/// The transpose of the convolution that takes `output_shape` to the shape of `x`, and so the gradient of its input.
/// The filter and the options are that convolution's.
Tensor conv1d_transpose(const Tensor& x, const Tensor& filter, const Shape& output_shape,
                        const ConvOptions& options = {});
Tensor conv2d_transpose(const Tensor& x, const Tensor& filter, const Shape& output_shape,
                        const ConvOptions& options = {});
Tensor conv3d_transpose(const Tensor& x, const Tensor& filter, const Shape& output_shape,
                        const ConvOptions& options = {});

/// Greyscale dilation: the maximum of `x + filter` over each window. The filter is [height, width, channels].
Tensor dilation2d(const Tensor& x, const Tensor& filter, const ConvOptions& options = {});

}  // namespace weft
