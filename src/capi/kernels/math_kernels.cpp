// Elementwise arithmetic, activations and reductions.
#include "capi/call.h"
#include "ops/gradient_kernels.h"
#include "weft/ops/linalg.h"
#include "weft/ops/logic.h"
#include "weft/ops/math.h"
#include "weft/ops/nn.h"
#include "weft/ops/reduce.h"
#include "weft/ops/shape.h"
#include "weft/ops/signal.h"

namespace weft::capi {
namespace {

template <Tensor (*Op)(const Tensor&)>
constexpr Row unary_row(std::string_view name) {
  return {name, "x", "", [](const Call& c) -> Results { return Op(c["x"]); }};
}

template <Tensor (*Op)(const Tensor&)>
constexpr Row complex_row(std::string_view name) {
  return {name, "input", "", [](const Call& c) -> Results { return Op(c["input"]); }};
}

template <Tensor (*Op)(const Tensor&, const Tensor&)>
constexpr Row binary_row(std::string_view name) {
  return {name, "a b", "", [](const Call& c) -> Results { return Op(c["a"], c["b"]); }};
}

template <Tensor (*Op)(const Tensor&, const Ints&, bool)>
Results run_reduction(const Call& c) {
  const std::string_view axes = c.has("reductionIndices") ? "reductionIndices" : "axis";
  // An empty list means no axis in TF.js, and all of them in weft.
  if (c.has(axes) && c.numbers(axes).empty()) return Op(expand_dims(c["x"], 0), 0, false);
  return Op(c["x"], c.ints(axes, {}), c.flag("keepDims"));
}

template <Tensor (*Op)(const Tensor&, int, const ScanOptions&)>
Results run_scan(const Call& c) {
  return Op(c["x"], c.integer("axis", 0), {.exclusive = c.flag("exclusive"), .reverse = c.flag("reverse")});
}

LrnOptions lrn_options(const Call& c) {
  return {.depth_radius = c.integer("depthRadius"),
          .bias = c.real("bias"),
          .alpha = c.real("alpha"),
          .beta = c.real("beta")};
}

/// The front end sends a division of two int32 tensors to FloorDiv.
Results run_real_div(const Call& c) {
  const bool whole = upcast_type(c["a"].dtype(), c["b"].dtype()) == DType::Int32;
  return whole ? truncate_div(c["a"], c["b"]) : div(c["a"], c["b"]);
}

constexpr Row kMathRows[] = {
    unary_row<abs>("Abs"),
    unary_row<acos>("Acos"),
    unary_row<acosh>("Acosh"),
    unary_row<asin>("Asin"),
    unary_row<asinh>("Asinh"),
    unary_row<atan>("Atan"),
    unary_row<atanh>("Atanh"),
    unary_row<ceil>("Ceil"),
    unary_row<abs>("ComplexAbs"),
    unary_row<cos>("Cos"),
    unary_row<cosh>("Cosh"),
    unary_row<erf>("Erf"),
    unary_row<exp>("Exp"),
    unary_row<expm1>("Expm1"),
    unary_row<floor>("Floor"),
    unary_row<is_finite>("IsFinite"),
    unary_row<is_inf>("IsInf"),
    unary_row<is_nan>("IsNan"),
    unary_row<log>("Log"),
    unary_row<log1p>("Log1p"),
    unary_row<logical_not>("LogicalNot"),
    unary_row<neg>("Neg"),
    unary_row<reciprocal>("Reciprocal"),
    unary_row<relu>("Relu"),
    unary_row<relu6>("Relu6"),
    unary_row<round>("Round"),
    unary_row<rsqrt>("Rsqrt"),
    unary_row<selu>("Selu"),
    unary_row<sigmoid>("Sigmoid"),
    unary_row<sign>("Sign"),
    unary_row<sin>("Sin"),
    unary_row<sinh>("Sinh"),
    unary_row<softplus>("Softplus"),
    unary_row<sqrt>("Sqrt"),
    unary_row<square>("Square"),
    unary_row<tan>("Tan"),
    unary_row<tanh>("Tanh"),

    binary_row<add>("Add"),
    binary_row<atan2>("Atan2"),
    binary_row<bitwise_and>("BitwiseAnd"),
    binary_row<equal>("Equal"),
    binary_row<floor_div>("FloorDiv"),
    binary_row<greater>("Greater"),
    binary_row<greater_equal>("GreaterEqual"),
    binary_row<less>("Less"),
    binary_row<less_equal>("LessEqual"),
    binary_row<logical_and>("LogicalAnd"),
    binary_row<logical_or>("LogicalOr"),
    binary_row<logical_xor>("LogicalXor"),
    binary_row<maximum>("Maximum"),
    binary_row<minimum>("Minimum"),
    binary_row<mod>("Mod"),
    binary_row<mul>("Multiply"),
    binary_row<not_equal>("NotEqual"),
    binary_row<pow>("Pow"),
    binary_row<squared_difference>("SquaredDifference"),
    binary_row<sub>("Sub"),
    {"RealDiv", "a b", "", run_real_div},

    complex_row<real>("Real"),
    complex_row<imag>("Imag"),
    complex_row<spectral::fft>("FFT"),
    complex_row<spectral::ifft>("IFFT"),
    {"Complex", "real imag", "", [](const Call& c) -> Results { return complex(c["real"], c["imag"]); }},

    {"AddN", "*", "", [](const Call& c) -> Results { return add_n(c.tensors()); }},
    {"Cast", "x", "dtype", [](const Call& c) -> Results { return cast(c["x"], parse_dtype(c.text("dtype"))); }},
    {"ClipByValue", "x", "clipValueMin clipValueMax",
     [](const Call& c) -> Results {
       return clip_by_value(c["x"], c.number("clipValueMin"), c.number("clipValueMax"));
     }},
    {"Elu", "x", "", [](const Call& c) -> Results { return elu(c["x"]); }},
    {"EluGrad", "dy y", "", [](const Call& c) -> Results { return c["dy"] * (minimum(c["y"], 0.0F) + 1.0F); }},
    {"LeakyRelu", "x", "alpha", [](const Call& c) -> Results { return leaky_relu(c["x"], c.real("alpha", 0.2F)); }},
    {"Prelu", "x alpha", "", [](const Call& c) -> Results { return prelu(c["x"], c["alpha"]); }},
    {"Select", "condition t e", "", [](const Call& c) -> Results { return where(c["condition"], c["t"], c["e"]); }},
    {"Step", "x", "alpha", [](const Call& c) -> Results { return step(c["x"], c.real("alpha", 0)); }},

    {"All", "x", "axis keepDims", run_reduction<all>},
    {"Any", "x", "axis keepDims", run_reduction<any>},
    {"Max", "x", "reductionIndices keepDims", run_reduction<max>},
    {"Mean", "x", "axis keepDims", run_reduction<mean>},
    {"Min", "x", "axis keepDims", run_reduction<min>},
    {"Prod", "x", "axis keepDims", run_reduction<prod>},
    {"Sum", "x", "axis keepDims", run_reduction<sum>},
    {"ArgMax", "x", "axis", [](const Call& c) -> Results { return arg_max(c["x"], c.integer("axis", 0)); }},
    {"ArgMin", "x", "axis", [](const Call& c) -> Results { return arg_min(c["x"], c.integer("axis", 0)); }},
    {"Cumprod", "x", "axis exclusive reverse", run_scan<cumprod>},
    {"Cumsum", "x", "axis exclusive reverse", run_scan<cumsum>},

    {"Softmax", "logits", "dim", [](const Call& c) -> Results { return softmax(c["logits"], c.integer("dim", -1)); }},
    {"LogSoftmax", "logits", "axis",
     [](const Call& c) -> Results { return log_softmax(c["logits"], c.integer("axis", -1)); }},
    {"FusedBatchNorm", "x mean variance offset scale", "varianceEpsilon",
     [](const Call& c) -> Results {
       return batch_norm(c["x"], c["mean"], c["variance"], c.optional("offset"), c.optional("scale"),
                         c.real("varianceEpsilon", 1e-3F));
     }},
    {"LRN", "x", "depthRadius bias alpha beta",
     [](const Call& c) -> Results { return local_response_normalization(c["x"], lrn_options(c)); }},
    {"LRNGrad", "x dy", "depthRadius bias alpha beta",
     [](const Call& c) -> Results { return local_response_normalization_grad(c["dy"], c["x"], lrn_options(c)); }},

    {"Einsum", "*", "equation", [](const Call& c) -> Results { return einsum(c.text("equation"), c.tensors()); }},
    {"MatrixBandPart", "input numLower numUpper", "",
     [](const Call& c) -> Results {
       return linalg::band_part(c["input"], c["numLower"].item<std::int32_t>(), c["numUpper"].item<std::int32_t>());
     }},
};

}  // namespace

Rows math_kernels() { return kMathRows; }

}  // namespace weft::capi
