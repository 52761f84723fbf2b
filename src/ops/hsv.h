// Hue, saturation and value, along the last axis.
#pragma once

#include "weft/tensor.h"

namespace weft::image {

/// Each keeps the last axis. Throws unless there are three.
Tensors three_channels(const Tensor& x);
Tensors to_hsv(const Tensor& rgb);
/// `chroma` is the saturation times the value.
Tensor from_hsv(const Tensor& hue, const Tensor& chroma, const Tensor& value);

}  // namespace weft::image
