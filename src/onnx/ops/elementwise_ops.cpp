#include "onnx/op_call.h"
#include "weft/ops/creation.h"
#include "weft/ops/logic.h"
#include "weft/ops/math.h"
#include "weft/ops/nn.h"

namespace weft::onnx {
namespace {

Tensor div_op(const Tensor& a, const Tensor& b) { return is_integer(a.dtype()) ? truncate_div(a, b) : div(a, b); }

Tensor mod_op(OpCall& call) { return call.bool_attr("fmod") ? truncate_mod(call[0], call[1]) : mod(call[0], call[1]); }

/// The result has the type of the base.
Tensor pow_op(const Tensor& base, const Tensor& exponent) {
  const DType dtype = is_integer(base.dtype()) && is_floating(exponent.dtype()) ? DType::Float64 : base.dtype();
  return cast(pow(cast(base, dtype), cast(exponent, dtype)), base.dtype());
}

template <Tensor (*Combine)(const Tensor&, const Tensor&)>
Tensor fold_inputs(OpCall& call) {
  Tensor result = call[0];
  for (int input = 1; input < call.count(); ++input) result = Combine(result, call[input]);
  return result;
}

Tensor mean_op(OpCall& call) { return fold_inputs<add>(call) / static_cast<double>(call.count()); }

Tensor clip_op(OpCall& call) {
  const auto bound = [&](std::string_view name, int input) {
    return call.has_attr(name) ? Tensor(call.float_attr(name)) : call.has(input) ? call.scalar(input) : Tensor();
  };
  const Tensor low = bound("min", 1), high = bound("max", 2);
  const Tensor raised = low.defined() ? maximum(call[0], low) : call[0];
  return high.defined() ? minimum(raised, high) : raised;
}

Tensor is_inf_op(OpCall& call) {
  const bool negative = call.bool_attr("detect_negative"), positive = call.bool_attr("detect_positive");
  if (negative != positive) return equal(call[0], positive ? INFINITY : -INFINITY);
  return positive ? is_inf(call[0]) : zeros(call[0].shape(), DType::Bool);
}

Tensor bit_shift_op(OpCall& call) {
  return call.string_attr("direction") == "LEFT" ? left_shift(call[0], call[1]) : right_shift(call[0], call[1]);
}

Tensor prelu_op(const Tensor& x, const Tensor& slope) {
  return is_floating(x.dtype()) ? prelu(x, slope) : where(x < 0, x * slope, x);
}

Tensor celu_op(OpCall& call) {
  const float alpha = call.float_attr("alpha");
  return where(call[0] > 0.0F, call[0], expm1(call[0] / alpha) * alpha);
}

Tensor selu_op(OpCall& call) { return elu(call[0], call.float_attr("alpha")) * call.float_attr("gamma"); }

Tensor shrink_op(OpCall& call) {
  const Tensor& x = call[0];
  const float bias = call.float_attr("bias"), threshold = call.float_attr("lambd");
  const Tensor real = is_floating(x.dtype()) ? x : cast(x, DType::Float64);
  return cast(where(real < -threshold, real + bias, where(real > threshold, real - bias, 0.0F)), x.dtype());
}

Tensor swish_op(OpCall& call) {
  const float alpha = call.float_attr("alpha");
  return alpha == 1 ? swish(call[0]) : call[0] * sigmoid(call[0] * alpha);
}

Tensor hard_sigmoid_op(OpCall& call) {
  return hard_sigmoid(call[0], call.float_attr("alpha"), call.float_attr("beta"));
}
Tensor leaky_relu_op(OpCall& call) { return leaky_relu(call[0], call.float_attr("alpha")); }
Tensor thresholded_relu_op(OpCall& call) { return where(call[0] > call.float_attr("alpha"), call[0], 0.0F); }
Tensor gelu_op(OpCall& call) { return gelu(call[0], call.string_attr("approximate") == "tanh"); }

}  // namespace

OpDefs elementwise_ops() {
  static constexpr OpDef kOps[] = {
      {"Abs", {6}, 1, "", weft::abs},
      {"Acos", {7}, 1, "", weft::acos},
      {"Acosh", {9}, 1, "", weft::acosh},
      {"Asin", {7}, 1, "", weft::asin},
      {"Asinh", {9}, 1, "", weft::asinh},
      {"Atan", {7}, 1, "", weft::atan},
      {"Atanh", {9}, 1, "", weft::atanh},
      {"BitwiseNot", {18}, 1, "", weft::bitwise_not},
      {"Ceil", {6}, 1, "", weft::ceil},
      {"Cos", {7}, 1, "", weft::cos},
      {"Cosh", {9}, 1, "", weft::cosh},
      {"Exp", {6}, 1, "", weft::exp},
      {"Floor", {6}, 1, "", weft::floor},
      {"HardSwish", {14}, 1, "", weft::hard_swish},
      {"IsNaN", {9}, 1, "", weft::is_nan},
      {"Log", {6}, 1, "", weft::log},
      {"Mish", {18}, 1, "", weft::mish},
      {"Neg", {6}, 1, "", weft::neg},
      {"Not", {1}, 1, "", weft::logical_not},
      {"Reciprocal", {6}, 1, "", weft::reciprocal},
      {"Relu", {6}, 1, "", weft::relu},
      {"Round", {11}, 1, "", weft::round},
      {"Sigmoid", {6}, 1, "", weft::sigmoid},
      {"Sign", {9}, 1, "", weft::sign},
      {"Sin", {7}, 1, "", weft::sin},
      {"Sinh", {9}, 1, "", weft::sinh},
      {"Softplus", {1}, 1, "", weft::softplus},
      {"Softsign", {1}, 1, "", weft::softsign},
      {"Sqrt", {6}, 1, "", weft::sqrt},
      {"Tan", {7}, 1, "", weft::tan},
      {"Tanh", {6}, 1, "", weft::tanh},
      {"Add", {7}, 2, "", weft::add},
      {"And", {7}, 2, "", weft::logical_and},
      {"BitwiseAnd", {18}, 2, "", weft::bitwise_and},
      {"BitwiseOr", {18}, 2, "", weft::bitwise_or},
      {"BitwiseXor", {18}, 2, "", weft::bitwise_xor},
      {"Equal", {7}, 2, "", weft::equal},
      {"Greater", {7}, 2, "", weft::greater},
      {"GreaterOrEqual", {12}, 2, "", weft::greater_equal},
      {"Less", {7}, 2, "", weft::less},
      {"LessOrEqual", {12}, 2, "", weft::less_equal},
      {"Mul", {7}, 2, "", weft::mul},
      {"Or", {7}, 2, "", weft::logical_or},
      {"Sub", {7}, 2, "", weft::sub},
      {"Xor", {7}, 2, "", weft::logical_xor},
      {"BitShift", {11}, 2, "direction!LEFT|RIGHT", bit_shift_op},
      {"Celu", {12}, 1, "alpha=1", celu_op},
      {"Clip", {6, 10}, 1, "min max", clip_op},
      {"Clip", {11}, 3, "", clip_op},
      {"Div", {7}, 2, "", div_op},
      {"Elu", {6}, 1, "alpha=1", +[](OpCall& call) { return elu(call[0], call.float_attr("alpha")); }},
      {"Erf", {9}, 1, "", +[](const Tensor& x) { return cast(erf(x), x.dtype()); }},
      {"Gelu", {20}, 1, "approximate=none|tanh", gelu_op},
      {"HardSigmoid", {6}, 1, "alpha=0.2 beta=0.5", hard_sigmoid_op},
      {"IsInf", {10}, 1, "detect_negative=1 detect_positive=1", is_inf_op},
      {"LeakyRelu", {6}, 1, "alpha=0.01", leaky_relu_op},
      {"Max", {6}, kManyInputs, "", fold_inputs<maximum>},
      {"Mean", {6}, kManyInputs, "", mean_op},
      {"Min", {6}, kManyInputs, "", fold_inputs<minimum>},
      {"Mod", {10}, 2, "fmod=0", mod_op},
      {"PRelu", {7}, 2, "", prelu_op},
      {"Pow", {7}, 2, "", pow_op},
      {"Selu", {6}, 1, "alpha=1.67326319 gamma=1.05070102", selu_op},
      {"Shrink", {9}, 1, "bias=0 lambd=0.5", shrink_op},
      {"Sum", {6}, kManyInputs, "", fold_inputs<add>},
      {"Swish", {24}, 1, "alpha=1", swish_op},
      {"ThresholdedRelu", {10}, 1, "alpha=1", thresholded_relu_op},
      {"Where", {9}, 3, "", +[](OpCall& call) { return where(call[0], call[1], call[2]); }},
  };
  return kOps;
}

}  // namespace weft::onnx
