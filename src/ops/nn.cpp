#include "weft/ops/nn.h"

#include <limits>

#include "ops/arguments.h"
#include "ops/gradient_kernels.h"
#include "ops/primitives.h"
#include "weft/ops/linalg.h"
#include "weft/ops/logic.h"
#include "weft/ops/math.h"
#include "weft/ops/reduce.h"
#include "weft/ops/shape.h"

namespace weft {
namespace {

Tensor activation_of(std::string_view name, UnaryOp op, const Tensor& x, float alpha = 0, float beta = 0) {
  return prim::unary(as_float(Check{name}, x), op, alpha, beta);
}

Tensor softmax_along(const Check& check, Prim prim, const Tensor& logits, int axis) {
  axis = check.axis(axis, logits.rank());
  const Tensor rows = move_axis(as_float(check, logits), axis, -1);
  return move_axis(record({prim, type_of(rows)}, {rows}), -1, axis);
}

void require_broadcasts_to(const Check& check, std::string_view name, const Tensor& parameter, const Tensor& x) {
  if (!parameter.defined()) return;
  check(check.broadcast(parameter.shape(), x.shape()).elements() == x.size(), "{} {} is larger than x {}", name,
        parameter.shape(), x.shape());
}

/// For each entry of the last axis, the sum of those within `radius` of it.
Tensor neighbourhood_sum(const Tensor& x, std::int64_t radius) {
  const std::int64_t channels = x.dim(-1);
  radius = std::min(radius, std::max<std::int64_t>(channels - 1, 0));
  Paddings paddings(x.rank());
  paddings.back() = {radius, radius};
  const Tensor padded = pad(x, paddings);
  Tensor total = slice_axis(padded, -1, 0, channels);
  for (std::int64_t shift = 1; shift <= 2 * radius; ++shift) total += slice_axis(padded, -1, shift, channels);
  return total;
}

Tensor lrn_base(const Check& check, const Tensor& x, const LrnOptions& options) {
  require_min_rank(check, "x", x, 1);
  check(options.depth_radius >= 0, "depth_radius must not be negative, got {}", options.depth_radius);
  return neighbourhood_sum(square(as_float(check, x)), options.depth_radius) * options.alpha + options.bias;
}

Tensor inverse_power(const Tensor& x, float exponent) { return exponent == 0.5F ? rsqrt(x) : pow(x, -exponent); }

}  // namespace

Tensor relu(const Tensor& x) {
  return prim::unary(as_number(Check{"relu"}, x), UnaryOp::Clamp, 0, std::numeric_limits<float>::infinity());
}

Tensor relu6(const Tensor& x) { return prim::unary(as_number(Check{"relu6"}, x), UnaryOp::Clamp, 0, 6); }
Tensor leaky_relu(const Tensor& x, float alpha) { return activation_of("leaky_relu", UnaryOp::LeakyRelu, x, alpha); }

Tensor prelu(const Tensor& x, const Tensor& alpha) {
  const Check check{"prelu"};
  check.broadcast(x.shape(), alpha.shape());
  const auto [values, slopes] = as_floats(check, x, alpha);
  return prim::binary(BinaryOp::Prelu, values, slopes);
}

Tensor elu(const Tensor& x, float alpha) { return activation_of("elu", UnaryOp::Elu, x, alpha, 1); }

Tensor selu(const Tensor& x) {
  constexpr double kAlpha = 1.6732632423543772, kScale = 1.0507009873554805;
  return activation_of("selu", UnaryOp::Elu, x, static_cast<float>(kAlpha * kScale), static_cast<float>(kScale));
}

Tensor sigmoid(const Tensor& x) { return activation_of("sigmoid", UnaryOp::Sigmoid, x); }
Tensor hard_sigmoid(const Tensor& x, float slope, float offset) {
  return activation_of("hard_sigmoid", UnaryOp::HardSigmoid, x, slope, offset);
}
Tensor log_sigmoid(const Tensor& x) { return -softplus(-as_float(Check{"log_sigmoid"}, x)); }
Tensor softplus(const Tensor& x) { return activation_of("softplus", UnaryOp::Softplus, x); }
Tensor softsign(const Tensor& x) { return x / (abs(as_float(Check{"softsign"}, x)) + 1.0F); }
Tensor swish(const Tensor& x) { return activation_of("swish", UnaryOp::Swish, x); }
Tensor hard_swish(const Tensor& x) { return activation_of("hard_swish", UnaryOp::HardSwish, x); }
Tensor mish(const Tensor& x) { return x * tanh(softplus(as_float(Check{"mish"}, x))); }

Tensor gelu(const Tensor& x, bool approximate) {
  if (!approximate) return activation_of("gelu", UnaryOp::Gelu, x);
  // (1 + tanh(u)) / 2 is sigmoid(2 u), and u is sqrt(2 / pi) (x + 0.044715 x^3).
  constexpr double kSlope = 2 * 0.7978845608028654;
  const Tensor values = as_float(Check{"gelu"}, x);
  return values * sigmoid(values * (square(values) * (0.044715 * kSlope) + kSlope));
}

Tensor softmax(const Tensor& logits, int axis) { return softmax_along({"softmax"}, Prim::Softmax, logits, axis); }
Tensor log_softmax(const Tensor& logits, int axis) {
  return softmax_along({"log_softmax"}, Prim::LogSoftmax, logits, axis);
}

Tensor batch_norm(const Tensor& x, const Tensor& mean, const Tensor& variance, const Tensor& offset,
                  const Tensor& scale, float epsilon) {
  const Check check{"batch_norm"};
  require_broadcasts_to(check, "mean", mean, x);
  require_broadcasts_to(check, "variance", variance, x);
  require_broadcasts_to(check, "offset", offset, x);
  require_broadcasts_to(check, "scale", scale, x);
  // One multiply and one add touch x, so that a plan can fold both into the convolution before it.
  Tensor factor = rsqrt(variance + epsilon);
  if (scale.defined()) factor *= scale;
  return as_float(check, x) * factor + (offset.defined() ? offset - mean * factor : -(mean * factor));
}

Tensor normalize(const Tensor& x, const Ints& axes, float epsilon) {
  const Check check{"normalize"};
  const Tensor values = as_float(check, x);
  const Ints resolved = resolve_axes(check, axes, x.rank());
  const int leading = x.rank() - static_cast<int>(resolved.size());
  if (!resolved.empty() && resolved[0] != leading) {
    const Moments statistics = moments(values, resolved, true);
    return (values - statistics.mean) * rsqrt(statistics.variance + epsilon);
  }
  const Tensor rows =
      prim::reshape(values, x.shape().slice(0, leading).append(x.shape().drop_first(leading).elements()));
  return prim::reshape(record({Prim::Normalize, type_of(rows), NormalizeAttrs{epsilon}}, {rows}), x.shape());
}

Tensor layer_norm(const Tensor& x, const Tensor& offset, const Tensor& scale, const Ints& axes, float epsilon) {
  const Check check{"layer_norm"};
  require_broadcasts_to(check, "offset", offset, x);
  require_broadcasts_to(check, "scale", scale, x);
  Tensor y = normalize(x, axes, epsilon);
  if (scale.defined()) y *= scale;
  return offset.defined() ? y + offset : y;
}

Tensor rms_norm(const Tensor& x, const Tensor& scale, float epsilon) {
  const Check check{"rms_norm"};
  require_min_rank(check, "x", x, 1);
  require_broadcasts_to(check, "scale", scale, x);
  const Tensor values = as_float(check, x), y = values * rsqrt(mean(square(values), -1, true) + epsilon);
  return scale.defined() ? y * scale : y;
}

Tensor l2_normalize(const Tensor& x, const Ints& axes, float epsilon) {
  const Tensor values = as_float(Check{"l2_normalize"}, x);
  return values * rsqrt(maximum(sum(square(values), axes, true), epsilon));
}

Tensor local_response_normalization(const Tensor& x, const LrnOptions& options) {
  return x * inverse_power(lrn_base({"local_response_normalization"}, x, options), options.beta);
}

Tensor local_response_normalization_grad(const Tensor& dy, const Tensor& x, const LrnOptions& options) {
  const Check check{"local_response_normalization_grad"};
  require_same_shape(check, dy, x);
  const Tensor base = lrn_base(check, x, options);
  const Tensor direct = dy * inverse_power(base, options.beta);
  return direct - x * neighbourhood_sum(direct * x / base, options.depth_radius) * (2 * options.alpha * options.beta);
}

Tensor moving_average(const Tensor& average, const Tensor& x, const Tensor& decay, const Tensor& step) {
  const Check check{"moving_average"};
  require_same_shape(check, average, x);
  const Tensor rate = 1.0F - decay;
  return average + (x - average) * (step.defined() ? rate / (1.0F - pow(decay, step)) : rate);
}

LstmState basic_lstm_cell(const Tensor& forget_bias, const Tensor& kernel, const Tensor& bias, const Tensor& data,
                          const LstmState& state) {
  const Check check{"basic_lstm_cell"};
  require_rank(check, "data", data, 2);
  require_rank(check, "h", state.h, 2);
  require_same_shape(check, state.c, state.h);
  const Shape expected = {data.dim(1) + state.h.dim(1), 4 * state.h.dim(1)};
  check(kernel.shape() == expected, "the kernel must be {}, got {}", expected, kernel.shape());
  const Tensors gates = split(matmul(concat({data, state.h}, 1), kernel) + bias, 4, 1);
  const Tensor c = sigmoid(gates[0]) * tanh(gates[1]) + state.c * sigmoid(gates[2] + forget_bias);
  return {c, tanh(c) * sigmoid(gates[3])};
}

std::vector<LstmState> multi_rnn_cell(const std::vector<LstmCell>& cells, const Tensor& data,
                                      const std::vector<LstmState>& states) {
  Check{"multi_rnn_cell"}(cells.size() == states.size(), "got {} cells but {} states", cells.size(), states.size());
  std::vector<LstmState> next;
  for (std::size_t i = 0; i < cells.size(); ++i) next.push_back(cells[i](i == 0 ? data : next.back().h, states[i]));
  return next;
}

}  // namespace weft
