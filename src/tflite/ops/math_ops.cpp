#include "tflite/ops/op_call.h"
#include "tflite/ops/quantization.h"
#include "weft/ops.h"

namespace weft::tflite {
namespace {

template <Tensor (*Function)(const Tensor&, const Tensor&)>
Tensor activated_binary_op(OpCall& call) {
  return call.activated(Function(call[0], call[1]));
}

Tensor c_division(const Tensor& a, const Tensor& b) { return is_integer(a.dtype()) ? truncate_div(a, b) : a / b; }

template <Tensor (*Reduce)(const Tensor&, const Ints&, bool)>
Tensor reduce_op(OpCall& call) {
  const Tensor x = call[0];
  const bool keep_dims = call.flag("keep_dims");
  Ints axes;
  for (const std::int64_t given : call.ints(1)) {
    if (x.rank() > 0 && !axes.contains(Check{}.axis(given, x.rank()))) axes.push_back(Check{}.axis(given, x.rank()));
  }
  return axes.empty() ? x : Reduce(x, axes, keep_dims);
}

Tensor mean_of_any(const Tensor& x, const Ints& axes, bool keep_dims) {
  if (!is_integer(x.dtype())) return mean(x, axes, keep_dims);
  const Tensor total = sum(cast(x, DType::Int64), axes, keep_dims);
  return truncate_div(total, x.size() / std::max<std::int64_t>(total.size(), 1));
}

Tensor cast_op(OpCall& call) { return cast(stored_from_levels(call[0], call.input_def(0)), call.output_def().dtype); }

Tensor dequantize_op(OpCall& call) {
  if (is_integer(call[0].dtype()))
    fail("'{}' is {}, and not a quantized tensor", call.input_def(0).name, call[0].dtype());
  return call[0];
}

Tensor quantize_op(OpCall& call) {
  const TensorDef& output = call.output_def();
  if (!output.is_quantized()) fail("it cannot quantize to '{}', which is {}", output.name, output.dtype);
  return dequantize_op(call);
}

Tensor softmax_op(OpCall& call) {
  const float beta = call.float_option("beta");
  return softmax(beta == 1 ? call[0] : call[0] * beta);
}

Tensor local_response_op(OpCall& call) {
  return local_response_normalization(call[0], {call.int_option("radius"), call.float_option("bias"),
                                                call.float_option("alpha"), call.float_option("beta")});
}

Tensor cumsum_op(OpCall& call) { return cumsum(call[0], call.axis(1), {call.flag("exclusive"), call.flag("reverse")}); }

Tensor rfft_2d_op(OpCall& call) {
  const Ints lengths = call.ints(1);
  if (lengths.size() != 2 || lengths[0] < 1) fail("the lengths must be two positive numbers, and are {}", lengths);
  Tensor x = call[0];
  const std::int64_t kept = std::min(x.dim(-2), lengths[0]);
  Paddings paddings(x.rank());
  paddings[x.rank() - 2].second = lengths[0] - kept;
  x = spectral::rfft(pad(slice_axis(x, -2, 0, kept), paddings), lengths[1]);
  return lengths[0] == 1 ? x : swap_axes(spectral::fft(swap_axes(x, -1, -2)), -1, -2);
}

}  // namespace

OpDefs math_ops() {
  static constexpr OpDef kOps[] = {
      {"ABS", abs},
      {"ADD", activated_binary_op<add>},
      {"ADD_N", +[](OpCall& call) { return add_n(call.tensors()); }},
      {"ARG_MAX", +[](OpCall& call) { return arg_max(call.levels(0), call.axis(1)); }},
      {"ARG_MIN", +[](OpCall& call) { return arg_min(call.levels(0), call.axis(1)); }},
      {"ATAN2", atan2},
      {"BITWISE_XOR", bitwise_xor},
      {"CAST", cast_op, Operands::Levels},
      {"CEIL", ceil},
      {"COMPLEX_ABS", abs},
      {"COS", cos},
      {"CUMSUM", cumsum_op},
      {"DEQUANTIZE", dequantize_op},
      {"DIV", activated_binary_op<c_division>},
      {"ELU", +[](const Tensor& x) { return elu(x); }},
      {"EQUAL", equal},
      {"EXP", exp},
      {"FLOOR", floor},
      {"FLOOR_DIV", floor_div},
      {"FLOOR_MOD", mod},
      {"GELU", +[](OpCall& call) { return gelu(call[0], call.flag("approximate")); }},
      {"GREATER", greater},
      {"GREATER_EQUAL", greater_equal},
      {"HARD_SWISH", hard_swish},
      {"IMAG", imag},
      {"L2_NORMALIZATION", +[](OpCall& call) { return call.activated(l2_normalize(call[0])); }},
      {"LEAKY_RELU", +[](OpCall& call) { return leaky_relu(call[0], call.float_option("alpha")); }},
      {"LESS", less},
      {"LESS_EQUAL", less_equal},
      {"LOCAL_RESPONSE_NORMALIZATION", local_response_op},
      {"LOG", log},
      {"LOGICAL_AND", logical_and},
      {"LOGICAL_NOT", logical_not},
      {"LOGICAL_OR", logical_or},
      {"LOGISTIC", sigmoid},
      {"LOG_SOFTMAX", +[](const Tensor& x) { return log_softmax(x); }},
      {"MAXIMUM", maximum, Operands::Moved},
      {"MEAN", reduce_op<mean_of_any>},
      {"MINIMUM", minimum, Operands::Moved},
      {"MUL", activated_binary_op<mul>},
      {"NEG", neg},
      {"NOT_EQUAL", not_equal},
      {"POW", pow},
      {"PRELU", prelu},
      {"QUANTIZE", quantize_op},
      {"REAL", real},
      {"REDUCE_ALL", reduce_op<all>},
      {"REDUCE_ANY", reduce_op<any>},
      {"REDUCE_MAX", reduce_op<max>, Operands::Moved},
      {"REDUCE_MIN", reduce_op<min>, Operands::Moved},
      {"REDUCE_PROD", reduce_op<prod>},
      {"RELU", relu},
      {"RELU6", relu6},
      {"RELU_0_TO_1", +[](const Tensor& x) { return clip_by_value(x, 0, 1); }},
      {"RELU_N1_TO_1", +[](const Tensor& x) { return clip_by_value(x, -1, 1); }},
      {"RFFT2D", rfft_2d_op},
      {"RIGHT_SHIFT", right_shift},
      {"ROUND", round},
      {"RSQRT", rsqrt},
      {"SIGN", sign},
      {"SIN", sin},
      {"SOFTMAX", softmax_op},
      {"SQRT", sqrt},
      {"SQUARE", square},
      {"SQUARED_DIFFERENCE", squared_difference},
      {"SUB", activated_binary_op<sub>},
      {"SUM", reduce_op<sum>},
      {"TANH", tanh},
  };
  return kOps;
}

}  // namespace weft::tflite
