#include "core/dtype_traits.h"
#include "graph_model/ops/common.h"
#include "graph_model/run/op_call.h"
#include "weft/ops/creation.h"
#include "weft/ops/logic.h"
#include "weft/ops/math.h"
#include "weft/ops/nn.h"
#include "weft/ops/reduce.h"

namespace weft::tf {
namespace {

template <Tensor (*Divide)(const Tensor&, const Tensor&)>
Tensor dividing(const Tensor& a, const Tensor& b) {
  if (!is_integer(a.dtype()) || !is_integer(b.dtype()) || a.size() == 0) return Divide(a, b);
  return Divide(a, checked(b, not_equal(b, 0), "an integer is divided by zero"));
}

/// Shapes that do not broadcast are unequal, if the node allows them.
template <bool Equal>
Tensor equality_op(OpCall& call) {
  const Shape &a = call[0].shape(), &b = call[1].shape();
  if (!call.bool_attr("incompatible_shape_error")) {
    for (int axis = -std::min(a.rank(), b.rank()); axis < 0; ++axis) {
      if (a.dim(axis) != b.dim(axis) && a.dim(axis) != 1 && b.dim(axis) != 1) return !Equal;
    }
  }
  return (Equal ? equal : not_equal)(call[0], call[1]);
}

Tensor add_op(OpCall& call) {
  if (call[0].dtype() != DType::String) return call[0] + call[1];
  const Shape shape = broadcast_args(call[0].shape(), call[1].shape());
  std::vector<std::string> joined = broadcast_to(call[0], shape).to_vector<std::string>();
  const Tensor suffixes = broadcast_to(call[1], shape);
  std::size_t i = 0;
  for (const std::string& suffix : suffixes.data<std::string>()) joined[i++] += suffix;
  return tensor(joined, shape);
}

/// TensorFlow's division of integers truncates.
Tensor divide_op(const Tensor& a, const Tensor& b) {
  return is_integer(a.dtype()) && is_integer(b.dtype()) ? truncate_div(a, b) : div(a, b);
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
  if (x.dtype() == DType::Complex64) {
    return where(logical_and(equal(x, 0), real(y) > 0), x, exp_op(y * log_op(x)));
  }
  const bool are_whole = is_integer(x.dtype()) && is_integer(y.dtype()) && x.size() > 0;
  return pow(x, are_whole ? checked(y, y >= 0, "an integer is raised to a negative power") : y);
}
Tensor reciprocal_op(const Tensor& x) { return x.dtype() == DType::Complex64 ? 1.0F / x : reciprocal(x); }

Tensor sign_op(const Tensor& x) { return is_floating(x.dtype()) ? where(is_nan(x), x, sign(x)) : sign(x); }

/// A bound that is NaN does not clip.
Tensor clip_op(OpCall& call) {
  return maximum(minimum(call[0], nan_as(call[2], HUGE_VAL)), nan_as(call[1], -HUGE_VAL));
}

template <Tensor (*Combine)(const Tensor&, const Tensor&)>
Tensor bitwise_op(OpCall& call) {
  return Combine(call.typed(0), call.typed(1));
}

/// The quotient of short floats is rounded before it is made whole.
template <bool Truncates>
Tensor whole_quotient_op(OpCall& call) {
  const DataType type = call.type_attr("T");
  if (!is_short_float(type)) return dividing < Truncates ? truncate_div : floor_div > (call[0], call[1]);
  const Tensor quotient = rounded_to(call[0] / call[1], type);
  return Truncates ? truncate_div(quotient, 1.0F) : floor(quotient);
}

/// The primitive's constants are float32, which is too coarse for float64.
Tensor selu_op(const Tensor& x) {
  return x.dtype() == DType::Float64 ? where(x < 0, expm1(x) * kSeluScaledAlpha, x * kSeluScale) : selu(x);
}

Tensor population_count_op(OpCall& call) {
  const Tensor x = call.typed(0);
  const Tensor shifts = cast(positions_below(8 * static_cast<std::int64_t>(element_bytes(x.dtype()))), x.dtype());
  const Tensor bits = right_shift(expand_dims(x, -1), shifts);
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
      {"Neg", neg},
      {"Reciprocal Inv", reciprocal_op},
      {"Round Rint", round},
      {"Rsqrt", rsqrt},
      {"Sign", sign_op},
      {"Sin", sin},
      {"Sinh", sinh},
      {"Sqrt", sqrt_op},
      {"Square", square},
      {"Tan", tan},
      {"Tanh", tanh},

      {"Elu", +[](const Tensor& x) { return elu(x); }},
      {"LeakyRelu", +[](OpCall& call) { return leaky_relu(call[0], call.float_attr("alpha")); }},
      {"Prelu", prelu},
      {"Relu", relu},
      {"Relu6", relu6},
      {"Selu", selu_op},
      {"Sigmoid", sigmoid},
      {"Softplus", softplus},
      {"Softsign", softsign},

      {"Add AddV2", add_op},
      {"AddN AccumulateNV2", +[](OpCall& call) { return add_n(call.tensors()); }},
      {"Atan2", atan2},
      {"BiasAdd BiasAddV1", bias_add_op},
      {"ClipByValue", clip_op},
      {"Div RealDiv", dividing<divide_op>},
      {"DivNoNan", div_no_nan},
      {"FloorDiv", whole_quotient_op<false>},
      {"FloorMod", dividing<mod>},
      {"Maximum", maximum},
      {"Minimum", minimum},
      {"Mod TruncateMod", dividing<truncate_mod>},
      {"Mul", mul},
      {"MulNoNan", mul_no_nan},
      {"Pow", pow_op},
      {"SquaredDifference", squared_difference},
      {"Sub", sub},
      {"TruncateDiv", whole_quotient_op<true>},
      {"Xdivy", xdivy},
      {"Xlog1py", xlog1py},
      {"Xlogy", xlogy},

      {"Angle", angle},
      {"Complex", complex},
      {"Conj", conj},
      {"Imag", imag},
      {"Real", real},

      {"ApproximateEqual", +[](OpCall& call) { return abs(call[0] - call[1]) < call.float_attr("tolerance"); }},
      {"Equal", equality_op<true>},
      {"Greater", greater},
      {"GreaterEqual", greater_equal},
      {"IsFinite", is_finite},
      {"IsInf", is_inf},
      {"IsNan", is_nan},
      {"Less", less},
      {"LessEqual", less_equal},
      {"LogicalAnd", logical_and},
      {"LogicalNot", logical_not},
      {"LogicalOr", logical_or},
      {"NotEqual", equality_op<false>},
      {"Select", select_op},
      {"SelectV2", +[](OpCall& call) { return where(call[0], call[1], call[2]); }},

      {"BitwiseAnd", bitwise_op<bitwise_and>},
      {"BitwiseOr", bitwise_op<bitwise_or>},
      {"BitwiseXor", bitwise_op<bitwise_xor>},
      {"Invert", bitwise_not},
      {"LeftShift", bitwise_op<left_shift>},
      {"PopulationCount", population_count_op},
      {"RightShift", bitwise_op<right_shift>},

  };
  return kOps;
}

}  // namespace weft::tf
