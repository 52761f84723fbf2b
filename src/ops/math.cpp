#include "weft/ops/math.h"

#include <cmath>

#include "core/numbers.h"
#include "ops/arguments.h"
#include "ops/primitives.h"
#include "weft/ops/creation.h"
#include "weft/ops/logic.h"
#include "weft/ops/shape.h"

namespace weft {
namespace {

bool is_complex(const Tensor& x) { return x.dtype() == DType::Complex64; }

Tensor complex_part(const Tensor& x, int part) {
  return prim::reshape(slice_axis(prim::as_pairs(x), -1, part, 1), x.shape());
}

Tensor complex_arithmetic(const Check& check, BinaryOp op, const Tensor& a, const Tensor& b) {
  if (op == BinaryOp::Add || op == BinaryOp::Sub)
    return prim::as_complex(prim::binary(op, prim::as_pairs(a), prim::as_pairs(b)));
  check(op == BinaryOp::Mul || op == BinaryOp::Div, "complex64 tensors are not supported");
  const Tensor ar = real(a), ai = imag(a), br = real(b), bi = imag(b);
  if (op == BinaryOp::Mul) return complex(ar * br - ai * bi, ar * bi + ai * br);
  const Tensor squared = square(br) + square(bi);
  return complex((ar * br + ai * bi) / squared, (ai * br - ar * bi) / squared);
}

Tensor arithmetic(std::string_view name, BinaryOp op, const Tensor& a, const Tensor& b) {
  const Check check{name};
  const auto [x, y] = promote(check, a, b);
  if (x.dtype() == DType::Float32) return prim::binary(op, x, y);
  if (is_complex(x)) return complex_arithmetic(check, op, x, y);
  if (op == BinaryOp::Mul && x.dtype() == DType::Bool) return prim::binary(BinaryOp::And, x, y);
  return prim::binary(op, as_number(check, x), as_number(check, y));
}

bool are_integers(const Tensor& a, const Tensor& b) {
  const auto is_whole = [](const Tensor& x) { return is_integer(x.dtype()) || x.dtype() == DType::Bool; };
  return is_whole(a) && is_whole(b);
}

Tensor float_unary(std::string_view name, UnaryOp op, const Tensor& x) {
  return prim::unary(as_float(Check{name}, x), op);
}

Tensor number_unary(std::string_view name, UnaryOp op, const Tensor& x) {
  return prim::unary(as_number(Check{name}, x), op);
}

Tensor to_whole(std::string_view name, UnaryOp op, const Tensor& x) {
  return is_floating(x.dtype()) ? prim::unary(x, op) : as_number(Check{name}, x);
}

// `y`, with 1 wherever `guard` is 0. Replacing the operand, not only the result, keeps NaN out of the gradient.
Tensor one_where_zero(const Tensor& guard, const Tensor& y) { return where(equal(guard, 0), 1, y); }

// `y`, moved above `pole` where `x` is 0. Elsewhere it is untouched, so that the gradient for `x` stays right.
Tensor away_from_pole(const Tensor& x, const Tensor& y, float pole) {
  return where(logical_and(equal(x, 0), logical_not(greater(y, pole))), pole + 1, y);
}

}  // namespace

Tensor cast(const Tensor& x, DType dtype) {
  if (x.dtype() == dtype) return x;
  Check{"cast"}(x.dtype() != DType::String && dtype != DType::String, "cannot cast {} to {}", x.dtype(), dtype);
  if (dtype == DType::Complex64) return complex(x, zeros(x.shape()));
  if (const std::optional<double>& literal = Node::of(x).literal; literal && dtype == DType::Float64) {
    return tensor({*literal}, {});
  }
  return prim::convert(real(x), dtype);
}

DType upcast_type(DType a, DType b) { return common_dtype(Check{"upcast_type"}, a, b); }

Tensor add(const Tensor& a, const Tensor& b) { return arithmetic("add", BinaryOp::Add, a, b); }
Tensor sub(const Tensor& a, const Tensor& b) { return arithmetic("sub", BinaryOp::Sub, a, b); }
Tensor mul(const Tensor& a, const Tensor& b) { return arithmetic("mul", BinaryOp::Mul, a, b); }
Tensor floor_div(const Tensor& a, const Tensor& b) { return arithmetic("floor_div", BinaryOp::FloorDiv, a, b); }
Tensor mod(const Tensor& a, const Tensor& b) { return arithmetic("mod", BinaryOp::Mod, a, b); }
Tensor pow(const Tensor& base, const Tensor& exponent) { return arithmetic("pow", BinaryOp::Pow, base, exponent); }
Tensor maximum(const Tensor& a, const Tensor& b) { return arithmetic("maximum", BinaryOp::Max, a, b); }
Tensor minimum(const Tensor& a, const Tensor& b) { return arithmetic("minimum", BinaryOp::Min, a, b); }

Tensor add_n(const Tensors& tensors) {
  const Check check{"add_n"};
  check(!tensors.empty(), "needs at least one tensor");
  Tensor total = tensors[0];
  for (const Tensor& term : std::span(tensors).subspan(1)) {
    require_same_shape(check, tensors[0], term);
    require_dtype(check, "each tensor", term, tensors[0].dtype());
    total += term;
  }
  return total;
}

Tensor div(const Tensor& a, const Tensor& b) {
  return arithmetic("div", are_integers(a, b) ? BinaryOp::FloorDiv : BinaryOp::Div, a, b);
}

Tensor div_no_nan(const Tensor& a, const Tensor& b) {
  const auto [x, y] = promote(Check{"div_no_nan"}, a, b);
  return where(equal(y, 0), 0, x / one_where_zero(y, y));
}

Tensor mul_no_nan(const Tensor& a, const Tensor& b) {
  const auto [x, y] = promote(Check{"mul_no_nan"}, a, b);
  return where(logical_and(equal(y, 0), logical_not(is_finite(x))), 0, x) * y;
}

Tensor truncate_div(const Tensor& a, const Tensor& b) {
  const Tensor quotient = arithmetic("truncate_div", BinaryOp::Div, a, b);
  return are_integers(a, b) ? quotient : where(less(quotient, 0), ceil(quotient), floor(quotient));
}

Tensor truncate_mod(const Tensor& a, const Tensor& b) {
  const auto [x, y] = promote(Check{"truncate_mod"}, a, b);
  if (are_integers(x, y)) return x - truncate_div(x, y) * y;
  return mod(x, where(less(x, 0), -abs(y), abs(y)));
}

Tensor squared_difference(const Tensor& a, const Tensor& b) {
  return arithmetic("squared_difference", BinaryOp::SquaredDifference, a, b);
}

Tensor atan2(const Tensor& y, const Tensor& x) {
  const Check check{"atan2"};
  const auto [a, b] = as_floats(check, y, x);
  return arithmetic(check.subject, BinaryOp::Atan2, a, b);
}

Tensor xlogy(const Tensor& x, const Tensor& y) { return mul_no_nan(log(away_from_pole(x, y, 0)), x); }
Tensor xlog1py(const Tensor& x, const Tensor& y) { return mul_no_nan(log1p(away_from_pole(x, y, -1)), x); }

Tensor xdivy(const Tensor& x, const Tensor& y) {
  const Tensor undefined = logical_and(equal(x, 0), logical_not(greater(abs(y), 0)));
  return as_float(Check{"xdivy"}, x) / where(undefined, 1, y);
}

Tensor abs(const Tensor& x) {
  if (!is_complex(x)) return number_unary("abs", UnaryOp::Abs, x);
  // Scaled, so that the squares neither vanish nor overflow.
  const Tensor scale = clip_by_value(maximum(abs(real(x)), abs(imag(x))), 1e-30, 1e30);
  return scale * sqrt(square(real(x) / scale) + square(imag(x) / scale));
}

Tensor neg(const Tensor& x) {
  return is_complex(x) ? prim::as_complex(neg(prim::as_pairs(x))) : number_unary("neg", UnaryOp::Neg, x);
}

Tensor sign(const Tensor& x) { return number_unary("sign", UnaryOp::Sign, x); }
Tensor square(const Tensor& x) { return is_complex(x) ? x * x : number_unary("square", UnaryOp::Square, x); }

Tensor clip_by_value(const Tensor& x, double min, double max) {
  const Check check{"clip_by_value"};
  check(min <= max, "min {} must not be above max {}", min, max);
  if (x.dtype() == DType::Float32)
    return prim::unary(x, UnaryOp::Clamp, static_cast<float>(min), static_cast<float>(max));
  Tensor y = as_number(check, x);
  const DType dtype = y.dtype();
  const double lowest = is_integer(dtype) ? static_cast<double>(lowest_of(dtype)) : -HUGE_VAL;
  const double highest = is_integer(dtype) ? static_cast<double>(highest_of(dtype)) : HUGE_VAL;
  if (min > lowest) y = maximum(y, scalar(std::min(min, highest), dtype));
  return max < highest ? minimum(y, scalar(std::max(max, lowest), dtype)) : y;
}

Tensor step(const Tensor& x, float alpha) { return prim::unary(as_number(Check{"step"}, x), UnaryOp::Step, alpha); }
Tensor ceil(const Tensor& x) { return to_whole("ceil", UnaryOp::Ceil, x); }
Tensor floor(const Tensor& x) { return to_whole("floor", UnaryOp::Floor, x); }
Tensor round(const Tensor& x) { return to_whole("round", UnaryOp::Round, x); }

Tensor reciprocal(const Tensor& x) { return float_unary("reciprocal", UnaryOp::Reciprocal, x); }
Tensor sqrt(const Tensor& x) { return float_unary("sqrt", UnaryOp::Sqrt, x); }
Tensor rsqrt(const Tensor& x) { return float_unary("rsqrt", UnaryOp::Rsqrt, x); }
Tensor exp(const Tensor& x) { return float_unary("exp", UnaryOp::Exp, x); }
Tensor expm1(const Tensor& x) { return float_unary("expm1", UnaryOp::Expm1, x); }
Tensor log(const Tensor& x) { return float_unary("log", UnaryOp::Log, x); }
Tensor log1p(const Tensor& x) { return float_unary("log1p", UnaryOp::Log1p, x); }
Tensor sin(const Tensor& x) { return float_unary("sin", UnaryOp::Sin, x); }
Tensor cos(const Tensor& x) { return float_unary("cos", UnaryOp::Cos, x); }
Tensor tan(const Tensor& x) { return float_unary("tan", UnaryOp::Tan, x); }
Tensor asin(const Tensor& x) { return float_unary("asin", UnaryOp::Asin, x); }
Tensor acos(const Tensor& x) { return float_unary("acos", UnaryOp::Acos, x); }
Tensor atan(const Tensor& x) { return float_unary("atan", UnaryOp::Atan, x); }
Tensor sinh(const Tensor& x) { return float_unary("sinh", UnaryOp::Sinh, x); }
Tensor cosh(const Tensor& x) { return float_unary("cosh", UnaryOp::Cosh, x); }
Tensor tanh(const Tensor& x) { return float_unary("tanh", UnaryOp::Tanh, x); }
Tensor asinh(const Tensor& x) { return float_unary("asinh", UnaryOp::Asinh, x); }
Tensor acosh(const Tensor& x) { return float_unary("acosh", UnaryOp::Acosh, x); }
Tensor atanh(const Tensor& x) { return float_unary("atanh", UnaryOp::Atanh, x); }
Tensor erf(const Tensor& x) { return float_unary("erf", UnaryOp::Erf, x); }
Tensor erfc(const Tensor& x) { return float_unary("erfc", UnaryOp::Erfc, x); }

Tensor complex(const Tensor& real, const Tensor& imag) {
  const Check check{"complex"};
  const Shape shape = check.broadcast(real.shape(), imag.shape());
  return prim::as_complex(
      stack({prim::broadcast(as_float32(check, real), shape), prim::broadcast(as_float32(check, imag), shape)}, -1));
}

Tensor real(const Tensor& x) { return is_complex(x) ? complex_part(x, 0) : as_real(Check{"real"}, x); }
Tensor imag(const Tensor& x) { return is_complex(x) ? complex_part(x, 1) : zeros_like(as_real(Check{"imag"}, x)); }

Tensor conj(const Tensor& x) {
  return is_complex(x) ? prim::as_complex(prim::as_pairs(x) * tensor({1.0F, -1.0F})) : as_real(Check{"conj"}, x);
}

Tensor angle(const Tensor& x) { return atan2(imag(x), real(x)); }

}  // namespace weft
