// Vector forms of the inverse trigonometric and the hyperbolic functions. For *_simd.cpp files only.
#pragma once

#include "backend/cpu/simd/vector_math.h"

namespace weft::cpu {
namespace {

inline constexpr float kHalfPi = 1.57079633f;

/// asin(x) for |x| up to a half, and otherwise half of acos(|x|).
WEFT_VECTOR_FUNCTION reduced_asin(Floats x, hn::Mask<FloatTag> is_large) {
  const Floats square = hn::IfThenElse(is_large, (splat(1) - hn::Abs(x)) * splat(0.5f), x * x);
  const Floats sine = hn::IfThenElse(is_large, hn::Sqrt(square), x);
  return hn::MulAdd(sine * square,
                    polynomial(square, 0.166667539f, 0.0749524177f, 0.045477099f, 0.0241476005f, 0.0422185677f), sine);
}

WEFT_VECTOR_FUNCTION vector_asin(Floats x) {
  const auto is_large = hn::Gt(hn::Abs(x), splat(0.5f));
  const Floats angle = reduced_asin(x, is_large);
  return hn::IfThenElse(is_large, hn::CopySign(hn::NegMulAdd(angle, splat(2), splat(kHalfPi)), x), angle);
}

WEFT_VECTOR_FUNCTION vector_acos(Floats x) {
  const auto is_large = hn::Gt(hn::Abs(x), splat(0.5f));
  const Floats angle = reduced_asin(x, is_large), twice = angle + angle;
  return hn::IfThenElse(is_large, hn::IfThenElse(hn::Lt(x, splat(0)), splat(2 * kHalfPi) - twice, twice),
                        splat(kHalfPi) - angle);
}

/// The angle of (x, y) where neither is negative.
WEFT_VECTOR_FUNCTION first_quadrant_angle(Floats y, Floats x) {
  const auto is_steep = hn::Gt(y, x);
  const Floats quotient = hn::IfThenElse(is_steep, x, y) / hn::IfThenElse(is_steep, y, x);
  // Two zeros and two infinities have an angle too.
  const Floats slope = hn::IfThenElse(hn::Eq(x, y), hn::IfThenZeroElse(hn::Eq(y, splat(0)), splat(1)), quotient);
  const Floats square = slope * slope;
  const Floats angle = hn::MulAdd(slope * square,
                                  polynomial(square, -0.33333167f, 0.199941372f, -0.14214209f, 0.106789399f,
                                             -0.0758057739f, 0.0435535304f, -0.0165811784f, 0.00297458897f),
                                  slope);
  return hn::IfThenElse(is_steep, splat(kHalfPi) - angle, angle);
}

WEFT_VECTOR_FUNCTION vector_atan(Floats x) { return hn::CopySign(first_quadrant_angle(hn::Abs(x), splat(1)), x); }

WEFT_VECTOR_FUNCTION vector_atan2(Floats y, Floats x) {
  const Floats angle = first_quadrant_angle(hn::Abs(y), hn::Abs(x));
  const auto is_left = hn::RebindMask(kFloat, hn::Lt(hn::BitCast(kInt, x), hn::Zero(kInt)));
  return hn::CopySign(hn::IfThenElse(is_left, splat(2 * kHalfPi) - angle, angle), y);
}

/// exp(|x|) / 2, which is finite for longer than exp(|x|) is.
WEFT_VECTOR_FUNCTION half_exp_of_size(Floats x) {
  const Floats root = vector_exp(hn::Abs(x) * splat(0.5f));
  return root * splat(0.5f) * root;
}

WEFT_VECTOR_FUNCTION vector_cosh(Floats x) {
  const Floats half = half_exp_of_size(x);
  return half + splat(0.25f) / half;
}

WEFT_VECTOR_FUNCTION vector_sinh(Floats x) {
  return hn::CopySign(half_exp_of_size(x) * expm1_of_negative(hn::Abs(x) * splat(-2)), x);
}

WEFT_VECTOR_FUNCTION vector_atanh(Floats x) {
  const Floats size = hn::Abs(x);
  return hn::CopySign(vector_log1p((size + size) / (splat(1) - size)) * splat(0.5f), x);
}

/// log1p(small), or log(2 x) for an x so large that its square may overflow.
WEFT_VECTOR_FUNCTION hyperbolic_area(Floats x, Floats small) {
  const auto is_large = hn::Gt(x, splat(0x1p26f));
  return vector_log1p(hn::IfThenElse(is_large, x, small)) + hn::IfThenElseZero(is_large, splat(0.693147181f));
}

WEFT_VECTOR_FUNCTION vector_asinh(Floats x) {
  const Floats size = hn::Abs(x), square = x * x;
  return hn::CopySign(hyperbolic_area(size, size + square / (splat(1) + hn::Sqrt(square + splat(1)))), x);
}

WEFT_VECTOR_FUNCTION vector_acosh(Floats x) {
  const Floats excess = x - splat(1);
  return hyperbolic_area(x, excess + hn::Sqrt(excess) * hn::Sqrt(x + splat(1)));
}

}  // namespace
}  // namespace weft::cpu
