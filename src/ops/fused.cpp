#include "weft/ops/fused.h"

#include "ops/arguments.h"
#include "weft/ops/linalg.h"
#include "weft/ops/math.h"
#include "weft/ops/nn.h"

namespace weft::fused {
namespace {

/// `trailing_axes` is the number of axes that follow the channels.
Tensor apply_epilogue(const Check& check, Tensor y, const Epilogue& epilogue, int trailing_axes) {
  const auto aligned = [&](const Tensor& parameter) {
    return parameter.rank() == 1 ? reshape(parameter, parameter.shape().append(Ints::filled(trailing_axes, 1)))
                                 : parameter;
  };
  if (epilogue.bias.defined()) {
    const Tensor bias = aligned(epilogue.bias);
    check.broadcast(y.shape(), bias.shape());
    y += bias;
  }
  switch (epilogue.activation) {
    case Activation::Linear:
      return y;
    case Activation::Relu:
      return relu(y);
    case Activation::Relu6:
      return relu6(y);
    case Activation::Elu:
      return elu(y);
    case Activation::LeakyRelu:
      return leaky_relu(y, epilogue.leaky_relu_alpha);
    case Activation::Sigmoid:
      return sigmoid(y);
    case Activation::Prelu:
      break;
  }
  check(epilogue.prelu_weights.defined(), "the PReLU activation needs prelu_weights");
  return prelu(y, aligned(epilogue.prelu_weights));
}

int axes_after_channels(const ConvOptions& options) { return options.data_format == DataFormat::ChannelsFirst ? 2 : 0; }

}  // namespace

Tensor matmul(const Tensor& a, const Tensor& b, const Epilogue& epilogue, bool transpose_a, bool transpose_b) {
  return apply_epilogue({"fused::matmul"}, weft::matmul(a, b, transpose_a, transpose_b), epilogue, 0);
}

Tensor conv2d(const Tensor& x, const Tensor& filter, const ConvOptions& options, const Epilogue& epilogue) {
  return apply_epilogue({"fused::conv2d"}, weft::conv2d(x, filter, options), epilogue, axes_after_channels(options));
}

Tensor depthwise_conv2d(const Tensor& x, const Tensor& filter, const ConvOptions& options, const Epilogue& epilogue) {
  return apply_epilogue({"fused::depthwise_conv2d"}, weft::depthwise_conv2d(x, filter, options), epilogue,
                        axes_after_channels(options));
}

}  // namespace weft::fused
