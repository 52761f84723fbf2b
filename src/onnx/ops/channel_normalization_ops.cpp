// The normalizations of images, whose second axis is the channels.
#include "onnx/ops/window_geometry.h"
#include "weft/ops.h"

namespace weft::onnx {
namespace {

/// With an axis for each spatial one of `x`, unless the parameter has those already.
Tensor along_channels(const Tensor& parameter, const Tensor& x) {
  if (parameter.rank() > 1) return ensure_shape(parameter, x.shape().drop_first(1));
  const Tensor values = cast(ensure_shape(parameter, {x.rank() > 1 ? x.dim(1) : 1}), x.dtype());
  return reshape(values, values.shape().append(Ints::filled(std::max(x.rank() - 2, 0), 1)));
}

Tensors batch_normalization_op(OpCall& call) {
  enum : std::uint8_t { X, Scale, Bias, Mean, Variance };
  const Tensor& x = call[X];
  const auto normalized = [&](const Tensor& means, const Tensor& variances) {
    return batch_norm(x, along_channels(means, x), along_channels(variances, x), along_channels(call[Bias], x),
                      along_channels(call[Scale], x), call.float_attr("epsilon"));
  };
  if (!call.bool_attr("training_mode")) {
    if (call.wants(1)) fail("the statistics of training are supported only with training_mode, from opset 14 on");
    return {normalized(call[Mean], call[Variance])};
  }
  Ints others = Ints::sequence(x.rank());
  if (x.rank() > 1) others.erase(1);
  const auto [means, variances] = moments(x, others);
  const float momentum = call.float_attr("momentum");
  const auto running = [&](int input, const Tensor& now) {
    return call[input] * momentum + cast(flatten(now), call[input].dtype()) * (1 - momentum);
  };
  return {normalized(flatten(means), flatten(variances)), running(Mean, means), running(Variance, variances)};
}

/// Composed of reductions and arithmetic, and not of `normalize`, so that plans can compute it with the channels last.
Tensor instance_normalization_op(OpCall& call) {
  const Tensor& x = call[0];
  const auto [means, variances] = moments(x, axes_after_channels(x), true);
  return (x - means) * rsqrt(variances + call.float_attr("epsilon")) * along_channels(call[1], x) +
         along_channels(call[2], x);
}

Tensor lrn_op(OpCall& call) {
  const Tensor& x = call[0];
  const std::int64_t size = call.small_attr("size"), channels = x.dim(1);
  if (size < 1) fail("size must be positive, and is {}", size);
  Paddings paddings(x.rank());
  const auto [before, after] = paddings[1] = {std::min((size - 1) / 2, channels), std::min(size / 2, channels)};
  const Tensor squares = pad(square(x), paddings);
  Tensor total = slice_axis(squares, 1, 0, channels);
  for (std::int64_t shift = 1; shift <= before + after; ++shift) total += slice_axis(squares, 1, shift, channels);
  const float alpha = call.float_attr("alpha") / static_cast<float>(size);
  return x * pow(total * alpha + call.float_attr("bias"), -call.float_attr("beta"));
}

}  // namespace

OpDefs channel_normalization_ops() {
  static constexpr OpDef kOps[] = {
      {"BatchNormalization", {7, 13}, 5, "epsilon=1e-5 momentum=0.9 spatial=1|0", batch_normalization_op},
      {"BatchNormalization", {14}, 5, "epsilon=1e-5 momentum=0.9 training_mode=0|1", batch_normalization_op},
      {"InstanceNormalization", {6}, 3, "epsilon=1e-5", instance_normalization_op},
      {"LRN", {1}, 1, "alpha=1e-4 beta=0.75 bias=1 size!", lrn_op},
  };
  return kOps;
}

}  // namespace weft::onnx
