// The functions of one or two tensors, with no options.
#include <numbers>

#include "layers/kinds/ops/tables.h"
#include "ops/special_functions.h"
#include "weft/autodiff.h"
#include "weft/ops.h"

namespace weft::layer_impl {
namespace {

bool is_complex(In x) { return x.dtype() == DType::Complex64; }
bool are_bool(In a, In b) { return a.dtype() == DType::Bool && b.dtype() == DType::Bool; }
Tensor imaginary_part(In x) { return is_complex(x) ? imag(x) : zeros_like(x); }

Tensor from_pairs(In x) {
  require(x.rank() > 0 && x.dim(-1) == 2, "the last axis must have a real and an imaginary part, got {}", x.shape());
  const Tensors parts = unstack(cast(x, DType::Float32), -1);
  return complex(parts[0], parts[1]);
}

// The reciprocal tells the sign of a zero.
Tensor has_sign_bit(In x) { return is_floating(x.dtype()) ? logical_or(x < 0, reciprocal(x) < 0) : x < 0; }

Tensor sinc(In x) {
  const Tensor angle = where(x == 0, 1, as_real(x)) * std::numbers::pi;
  return where(x == 0, 1, sin(angle) / angle);
}

Tensor log_add_exp(In a, In b) {
  const Tensor larger = as_real(maximum(a, b));
  return where(is_inf(larger), larger, larger + softplus(-abs(as_real(a - b))));
}

// Scaled, so that the squares do not overflow.
Tensor hypotenuse(In a, In b) {
  const Tensor x = abs(as_real(a)), y = abs(as_real(b)), larger = stop_gradient(maximum(x, y));
  const Tensor scale = where(larger == 0, 1, larger);
  const Tensor length = larger * sqrt(where(larger == 0, 1, square(x / scale) + square(y / scale)));
  return where(is_inf(x), x, where(is_inf(y), y, length));
}

Tensor common_divisor(In a, In b) {
  return cast(special_function("Gcd", {cast(a, DType::Float64), b}), (a + b).dtype());
}

const NamedOp<Tensor(In)> kUnaryOps[] = {
    {"abs|absolute|fabs", abs},
    {"negative|neg", neg},
    {"sign", sign},
    {"square", square},
    {"sqrt", sqrt},
    {"rsqrt", rsqrt},
    {"reciprocal", reciprocal},
    {"ceil", ceil},
    {"floor", floor},
    {"exp", exp},
    {"expm1", expm1},
    {"log", log},
    {"log1p", log1p},
    {"sin", sin},
    {"cos", cos},
    {"tan", tan},
    {"asin|arcsin", asin},
    {"acos|arccos", acos},
    {"atan|arctan", atan},
    {"sinh", sinh},
    {"cosh", cosh},
    {"asinh|arcsinh", asinh},
    {"acosh|arccosh", acosh},
    {"atanh|arctanh", atanh},
    {"erf", erf},
    {"erfc", erfc},
    {"isnan", is_nan},
    {"isinf", is_inf},
    {"isfinite", is_finite},
    {"ravel", flatten},
    {"stopgradient", stop_gradient},
    {"identity|copy", [](In x) { return x; }},
    {"logicalnot", [](In x) { return logical_not(as_bool(x)); }},
    {"log2", [](In x) { return log(x) * std::numbers::log2e; }},
    {"log10", [](In x) { return log(x) * std::numbers::log10e; }},
    {"exp2", [](In x) { return exp(x * std::numbers::ln2); }},
    {"cbrt", [](In x) { return sign(as_real(x)) * pow(abs(as_real(x)), 1.0 / 3); }},
    {"deg2rad", [](In x) { return as_real(x) * (std::numbers::pi / 180); }},
    {"rad2deg", [](In x) { return as_real(x) * (180 / std::numbers::pi); }},
    {"trunc", [](In x) { return is_floating(x.dtype()) ? where(x < 0, ceil(x), floor(x)) : x; }},
    {"sinc", sinc},
    {"signbit", has_sign_bit},
    {"isneginf", [](In x) { return logical_and(is_inf(as_real(x)), x < 0); }},
    {"isposinf", [](In x) { return logical_and(is_inf(as_real(x)), x > 0); }},
    {"real", [](In x) { return is_complex(x) ? real(x) : x; }},
    {"imag", imaginary_part},
    {"isreal", [](In x) { return imaginary_part(x) == 0; }},
    {"conj|conjugate", [](In x) { return is_complex(x) ? conj(x) : x; }},
    {"angle", [](In x) { return is_complex(x) ? angle(x) : as_real(x < 0) * std::numbers::pi; }},
    {"viewasreal",
     [](In x) {
       return stack({real(x), imag(x)}, -1);
     }},
    {"viewascomplex", from_pairs},
    {"i0", [](In x) { return special_function("BesselI0", {x}); }},
    {"erfinv", [](In x) { return special_function("Erfinv", {x}); }},
    {"lgamma", [](In x) { return special_function("Lgamma", {x}); }},
    {"bitwisenot|bitwiseinvert", [](In x) { return x.dtype() == DType::Bool ? logical_not(x) : bitwise_not(x); }},
    {"flipud", [](In x) { return reverse(x, 0); }},
    {"fliplr", [](In x) { return reverse(x, 1); }},
};

const NamedOp<Tensor(In, In)> kBinaryOps[] = {
    {"add|addv2", add},
    {"subtract", sub},
    {"multiply", mul},
    {"floordiv|floordivide", floor_div},
    {"mod|floormod", mod},
    {"pow|power", pow},
    {"maximum", maximum},
    {"minimum", minimum},
    {"squareddifference", squared_difference},
    {"atan2|arctan2", atan2, "y|x1 x|x2"},
    {"dividenonan", div_no_nan},
    {"multiplynonan", mul_no_nan},
    {"equal|eq", equal},
    {"notequal|ne", not_equal},
    {"less", less},
    {"lessequal", less_equal},
    {"greater", greater},
    {"greaterequal", greater_equal},
    {"outer", [](In a, In b) { return outer_product(flatten(a), flatten(b)); }},
    {"realdiv", [](In a, In b) { return is_floating(a.dtype()) ? div(a, b) : truncate_div(a, b); }},
    {"logicaland", [](In a, In b) { return logical_and(as_bool(a), as_bool(b)); }},
    {"logicalor", [](In a, In b) { return logical_or(as_bool(a), as_bool(b)); }},
    {"logicalxor", [](In a, In b) { return logical_xor(as_bool(a), as_bool(b)); }},
    {"logaddexp", log_add_exp},
    {"logaddexp2",
     [](In a, In b) { return log_add_exp(a * std::numbers::ln2, b * std::numbers::ln2) * std::numbers::log2e; }},
    {"fmax", [](In a, In b) { return where(is_nan(a), b, where(is_nan(b), a, maximum(a, b))); }},
    {"fmin", [](In a, In b) { return where(is_nan(a), b, where(is_nan(b), a, minimum(a, b))); }},
    {"fmod", truncate_mod},
    {"floatpower", [](In a, In b) { return pow(as_real(a), b); }},
    {"hypot", hypotenuse},
    {"copysign", [](In a, In b) { return where(has_sign_bit(b), -abs(as_real(a)), abs(as_real(a))); }},
    {"heaviside", [](In a, In b) { return where(a == 0, b, where(is_nan(a), a, as_real(a > 0))); }},
    {"ldexp", [](In a, In b) { return where(logical_or(a == 0, is_inf(as_real(a))), a, as_real(a) * pow(2.0F, b)); }},
    {"nextafter",
     [](In a, In b) {
       return special_function("NextAfter", {a, b});
     }},
    {"gammainc",
     [](In a, In b) {
       return special_function("Igamma", {a, b});
     }},
    {"gcd", common_divisor},
    {"lcm", [](In a, In b) { return abs(a) * floor_div(abs(b), maximum(common_divisor(a, b), 1)); }},
    {"bitwiseand", [](In a, In b) { return are_bool(a, b) ? logical_and(a, b) : bitwise_and(a, b); }},
    {"bitwiseor", [](In a, In b) { return are_bool(a, b) ? logical_or(a, b) : bitwise_or(a, b); }},
    {"bitwisexor", [](In a, In b) { return are_bool(a, b) ? logical_xor(a, b) : bitwise_xor(a, b); }},
    {"leftshift|bitwiseleftshift", left_shift},
    {"rightshift|bitwiserightshift", right_shift},
    {"polar", [](In a, In b) { return complex(a * cos(b), a * sin(b)); }},
};

}  // namespace

std::span<const NamedOp<Tensor(In)>> unary_ops() { return kUnaryOps; }
std::span<const NamedOp<Tensor(In, In)>> binary_ops() { return kBinaryOps; }

}  // namespace weft::layer_impl
