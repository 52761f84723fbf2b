// A product, a bias and an activation in one call. Plans fuse the separate ops just as well.
#pragma once

#include <cstdint>

#include "weft/ops/conv.h"
#include "weft/tensor.h"

namespace weft::fused {

enum class Activation : std::uint8_t { Linear, Relu, Relu6, Elu, Prelu, LeakyRelu, Sigmoid };

/// In a convolution, a vector for `bias` or `prelu_weights` runs along the channels.
struct Epilogue {
  Tensor bias = {};
  Activation activation = Activation::Linear;
  Tensor prelu_weights = {};
  float leaky_relu_alpha = 0.2F;
};

Tensor matmul(const Tensor& a, const Tensor& b, const Epilogue& epilogue, bool transpose_a = false,
              bool transpose_b = false);
Tensor conv2d(const Tensor& x, const Tensor& filter, const ConvOptions& options, const Epilogue& epilogue);
Tensor depthwise_conv2d(const Tensor& x, const Tensor& filter, const ConvOptions& options, const Epilogue& epilogue);

}  // namespace weft::fused
