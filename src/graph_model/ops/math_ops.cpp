#include <cmath>
#include <numbers>

#include "graph_model/ops/common.h"
#include "graph_model/run/op_call.h"
#include "weft/ops/creation.h"
#include "weft/ops/host_op.h"
#include "weft/ops/logic.h"
#include "weft/ops/math.h"
#include "weft/ops/nn.h"
#include "weft/ops/reduce.h"

namespace weft::tf {
namespace {

/// For the functions that are too rare to have kernels. They have no gradient.
template <double (*Function)(double)>
Tensor on_host(OpCall& call) {
  static const HostOp op = host_op(call.node().op, [](std::span<const HostArray> inputs, HostArray& output) {
    const std::span<const float> x = inputs[0].data();
    std::transform(x.begin(), x.end(), output.mutable_data().begin(),
                   [](float v) { return static_cast<float>(Function(v)); });
  });
  return op({call[0]}, call[0].shape(), DType::Float32);
}

double log_gamma(double x) {
  int sign = 0;
  return lgamma_r(x, &sign);
}

double digamma(double x) {
  if (x <= 0) return x == std::floor(x) ? NAN : digamma(1 - x) - std::numbers::pi / std::tan(std::numbers::pi * x);
  double shift = 0;
  for (; x < 8; ++x) shift += 1 / x;
  const double r = 1 / (x * x);
  return std::log(x) - 0.5 / x - r * (1.0 / 12 - r * (1.0 / 120 - r / 252)) - shift;
}

/// The x at which the normal distribution reaches `p`. Newton's method on the logarithm converges from any start.
double normal_quantile(double p) {
  if (p > 0.5) return -normal_quantile(1 - p);
  if (p == 0.5) return 0;
  if (!(p > 0)) return p == 0 ? -INFINITY : NAN;
  double x = -std::sqrt(-2 * std::log(p));
  for (int i = 0; i < 8; ++i) {
    const double reached = 0.5 * std::erfc(-x / std::numbers::sqrt2);
    const double density = std::exp(-x * x / 2) * std::numbers::inv_sqrtpi / std::numbers::sqrt2;
    x -= std::log(reached / p) * reached / density;
  }
  return x;
}

double inverse_erf(double y) { return normal_quantile((y + 1) / 2) / std::numbers::sqrt2; }

template <Tensor (*Function)(const Tensor&, const Tensor&)>
Tensor wrapping(OpCall& call) {
  return wrap_to(Function(call[0], call[1]), call.type_attr("T"));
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
      {"Digamma", on_host<digamma>},
      {"Erf", erf},
      {"Erfc", erfc},
      {"Erfinv", on_host<inverse_erf>},
      {"Exp", exp_op},
      {"Expm1", expm1},
      {"Floor", floor},
      {"Lgamma", on_host<log_gamma>},
      {"Log", log},
      {"Log1p", log1p},
      {"Ndtri", on_host<normal_quantile>},
      {"Neg", neg},
      {"Reciprocal Inv", reciprocal},
      {"Round Rint", round},
      {"Rsqrt", rsqrt},
      {"Sign", sign},
      {"Sin", sin},
      {"Sinh", sinh},
      {"Sqrt", sqrt},
      {"Square", square},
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
      {"AddN AccumulateNV2", +[](OpCall& call) { return add_n(call.tensors()); }},
      {"Atan2", atan2},
      {"BiasAdd BiasAddV1", bias_add_op},
      {"ClipByValue", clip_op},
      {"Div RealDiv", divide_op},
      {"DivNoNan", div_no_nan},
      {"FloorDiv", floor_div},
      {"FloorMod", mod},
      {"Maximum", maximum},
      {"Minimum", minimum},
      {"Mod TruncateMod", truncate_mod},
      {"Mul", wrapping<mul>},
      {"MulNoNan", mul_no_nan},
      {"Pow", pow},
      {"SquaredDifference", squared_difference},
      {"Sub", wrapping<sub>},
      {"TruncateDiv", truncate_div},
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
      {"NotEqual", not_equal},
      {"Select", select_op},
      {"SelectV2", +[](OpCall& call) { return where(call[0], call[1], call[2]); }},

      {"BitwiseAnd", bitwise_and},
      {"BitwiseOr", bitwise_or},
      {"BitwiseXor", bitwise_xor},
      {"Invert", +[](OpCall& call) { return wrap_to(bitwise_not(call[0]), call.type_attr("T")); }},
      {"LeftShift", wrapping<left_shift>},
      {"PopulationCount", population_count_op},
      {"RightShift", right_shift},

      // What tf.gradients leaves in a graph.
      {"ReluGrad", +[](const Tensor& dy, const Tensor& x) { return dy * step(x); }},
      {"Relu6Grad", +[](const Tensor& dy, const Tensor& x) { return dy * step(x) * step(6.0F - x); }},
      {"SigmoidGrad", +[](const Tensor& y, const Tensor& dy) { return dy * y * (1.0F - y); }},
      {"TanhGrad", +[](const Tensor& y, const Tensor& dy) { return dy * (1.0F - square(y)); }},
      {"SqrtGrad", +[](const Tensor& y, const Tensor& dy) { return dy * 0.5F / y; }},
      {"RsqrtGrad", +[](const Tensor& y, const Tensor& dy) { return dy * -0.5F * y * square(y); }},
  };
  return kOps;
}

}  // namespace weft::tf
