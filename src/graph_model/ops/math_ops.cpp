#include "graph_model/ops/common.h"
#include "graph_model/run/op_call.h"
#include "weft/ops/creation.h"
#include "weft/ops/logic.h"
#include "weft/ops/math.h"
#include "weft/ops/nn.h"
#include "weft/ops/reduce.h"

namespace weft::tf {
namespace {

template <Tensor (*Function)(const Tensor&, const Tensor&)>
Tensor wrapping(OpCall& call) {
  return wrap_to(Function(call[0], call[1]), call.type_attr("T"));
}

template <Tensor (*Function)(const Tensor&)>
Tensor wrapping_unary(OpCall& call) {
  return wrap_to(Function(call[0]), call.type_attr("T"));
}

// A uint32 is held as the int32 with the same bits, which suits every op but these.
bool is_uint32(const OpCall& call) { return call.type_attr("T") == DataType::Uint32; }

/// Flipping the top bit puts unsigned values in the order of signed ones.
template <Tensor (*Function)(const Tensor&, const Tensor&)>
Tensor ordering(OpCall& call) {
  if (!is_uint32(call)) return Function(call[0], call[1]);
  const Tensor result = Function(bitwise_xor(call[0], INT32_MIN), bitwise_xor(call[1], INT32_MIN));
  return result.dtype() == DType::Bool ? result : bitwise_xor(result, INT32_MIN);
}

Tensor unsigned_shift(const Tensor& x, const Tensor& count) {
  return bitwise_and(right_shift(x, count), bitwise_not(left_shift(right_shift(INT32_MIN, count), 1)));
}

template <Tensor (*Function)(const Tensor&, const Tensor&), bool Remainder>
Tensor dividing(OpCall& call) {
  const Tensor &a = call[0], &b = call[1];
  if (!is_uint32(call)) return Function(a, b);
  // Half of the dividend is not negative, and twice its quotient falls short by at most one.
  const Tensor estimate = where(b < 0, 0, truncate_div(unsigned_shift(a, 1), b) * 2);
  const Tensor quotient = estimate + (bitwise_xor(a - estimate * b, INT32_MIN) >= bitwise_xor(b, INT32_MIN));
  return Remainder ? a - quotient * b : quotient;
}

Tensor add_op(OpCall& call) {
  if (call[0].dtype() != DType::String) return wrapping<add>(call);
  const Shape shape = broadcast_args(call[0].shape(), call[1].shape());
  std::vector<std::string> joined = broadcast_to(call[0], shape).to_vector<std::string>();
  const Tensor suffixes = broadcast_to(call[1], shape);
  std::size_t i = 0;
  for (const std::string& suffix : suffixes.data<std::string>()) joined[i++] += suffix;
  return tensor(joined, shape);
}

/// TensorFlow's division of integers truncates.
Tensor divide_op(const Tensor& a, const Tensor& b) {
  return a.dtype() == DType::Int32 && b.dtype() == DType::Int32 ? truncate_div(a, b) : div(a, b);
}

Tensor exp_op(const Tensor& x) {
  if (x.dtype() != DType::Complex64) return exp(x);
  const Tensor magnitude = exp(real(x));
  return complex(magnitude * cos(imag(x)), magnitude * sin(imag(x)));
}

Tensor log_op(const Tensor& x) { return x.dtype() == DType::Complex64 ? complex(log(abs(x)), angle(x)) : log(x); }

Tensor sqrt_op(const Tensor& x) {
  if (x.dtype() != DType::Complex64) return sqrt(x);
  const Tensor root = sqrt(abs(x)), turn = angle(x) * 0.5F;
  return complex(root * cos(turn), root * sin(turn));
}

Tensor pow_op(const Tensor& x, const Tensor& y) {
  return x.dtype() == DType::Complex64 ? exp_op(y * log_op(x)) : pow(x, y);
}
Tensor reciprocal_op(const Tensor& x) { return x.dtype() == DType::Complex64 ? 1.0F / x : reciprocal(x); }

Tensor clip_op(OpCall& call) { return maximum(minimum(call[0], call[2]), call[1]); }

Tensor population_count_op(OpCall& call) {
  const Tensor& x = call[0];
  const Tensor bits = right_shift(expand_dims(x, -1), range(0, bit_width(call.type_attr("T")), 1, DType::Int32));
  return sum(bitwise_and(bits, 1), -1);
}

Tensor select_op(OpCall& call) { return where(with_trailing_ones(call[0], call[1].rank()), call[1], call[2]); }

Tensor bias_add_op(OpCall& call) { return call[0] + per_channel(call[1], call[0], call.data_format()); }

}  // namespace

OpDefs math_ops() {
  static constexpr OpDef kOps[] = {
      {"Abs ComplexAbs", abs},
      {"Acos", acos},
      {"Acosh", acosh},
      {"Asin", asin},
      {"Asinh", asinh},
      {"Atan", atan},
      {"Atanh", atanh},
      {"Ceil", ceil},
      {"Cos", cos},
      {"Cosh", cosh},
      {"Erf", erf},
      {"Erfc", erfc},
      {"Exp", exp_op},
      {"Expm1", expm1},
      {"Floor", floor},
      {"Log", log_op},
      {"Log1p", log1p},
      {"Neg", wrapping_unary<neg>},
      {"Reciprocal Inv", reciprocal_op},
      {"Round Rint", round},
      {"Rsqrt", rsqrt},
      {"Sign", sign},
      {"Sin", sin},
      {"Sinh", sinh},
      {"Sqrt", sqrt_op},
      {"Square", wrapping_unary<square>},
      {"Tan", tan},
      {"Tanh", tanh},

      {"Elu", +[](const Tensor& x) { return elu(x); }},
      {"LeakyRelu", +[](OpCall& call) { return leaky_relu(call[0], call.float_attr("alpha", 0.2F)); }},
      {"Prelu", prelu},
      {"Relu", relu},
      {"Relu6", relu6},
      {"Selu", selu},
      {"Sigmoid", sigmoid},
      {"Softplus", softplus},
      {"Softsign", softsign},

      {"Add AddV2", add_op},
      {"AddN AccumulateNV2", +[](OpCall& call) { return wrap_to(add_n(call.tensors()), call.type_attr("T")); }},
      {"Atan2", atan2},
      {"BiasAdd BiasAddV1", bias_add_op},
      {"ClipByValue", clip_op},
      {"Div RealDiv", dividing<divide_op, false>},
      {"DivNoNan", div_no_nan},
      {"FloorDiv", dividing<floor_div, false>},
      {"FloorMod", dividing<mod, true>},
      {"Maximum", ordering<maximum>},
      {"Minimum", ordering<minimum>},
      {"Mod TruncateMod", truncate_mod},
      {"Mul", wrapping<mul>},
      {"MulNoNan", mul_no_nan},
      {"Pow", wrapping<pow_op>},
      {"SquaredDifference", squared_difference},
      {"Sub", wrapping<sub>},
      {"TruncateDiv", dividing<truncate_div, false>},
      {"Xdivy", xdivy},
      {"Xlog1py", xlog1py},
      {"Xlogy", xlogy},

      {"Angle", angle},
      {"Complex", complex},
      {"Conj", conj},
      {"Imag", imag},
      {"Real", real},

      {"ApproximateEqual", +[](OpCall& call) { return abs(call[0] - call[1]) < call.float_attr("tolerance", 1e-5F); }},
      {"Equal", equal},
      {"Greater", ordering<greater>},
      {"GreaterEqual", ordering<greater_equal>},
      {"IsFinite", is_finite},
      {"IsInf", is_inf},
      {"IsNan", is_nan},
      {"Less", ordering<less>},
      {"LessEqual", ordering<less_equal>},
      {"LogicalAnd", logical_and},
      {"LogicalNot", logical_not},
      {"LogicalOr", logical_or},
      {"NotEqual", not_equal},
      {"Select", select_op},
      {"SelectV2", +[](OpCall& call) { return where(call[0], call[1], call[2]); }},

      {"BitwiseAnd", bitwise_and},
      {"BitwiseOr", bitwise_or},
      {"BitwiseXor", bitwise_xor},
      {"Invert", wrapping_unary<bitwise_not>},
      {"LeftShift", wrapping<left_shift>},
      {"PopulationCount", population_count_op},
      {"RightShift", +[](OpCall& call) { return (is_uint32(call) ? unsigned_shift : right_shift)(call[0], call[1]); }},

  };
  return kOps;
}

}  // namespace weft::tf
