// Vector forms of the transcendental functions, good to a few units in the last place. For *_simd.cpp files only.
// Each gives NaN for NaN and the right limit for an infinity.
#pragma once

#include <cfloat>
#include <cmath>

#include "backend/cpu/simd/simd.h"

#define WEFT_VECTOR_FUNCTION HWY_INLINE HWY_MAYBE_UNUSED Floats

namespace weft::cpu {
namespace {

/// These two keep a NaN in `x`. x86 does so by itself; Highway promises nothing elsewhere.
WEFT_VECTOR_FUNCTION at_least(Floats x, Floats limit) {
  return HWY_ARCH_X86 ? hn::Max(limit, x) : hn::IfThenElse(hn::Lt(x, limit), limit, x);
}
WEFT_VECTOR_FUNCTION at_most(Floats x, Floats limit) {
  return HWY_ARCH_X86 ? hn::Min(limit, x) : hn::IfThenElse(hn::Gt(x, limit), limit, x);
}
WEFT_VECTOR_FUNCTION max_or_nan(Floats a, Floats b) { return hn::IfThenElse(hn::IsNaN(b), b, at_least(a, b)); }
WEFT_VECTOR_FUNCTION min_or_nan(Floats a, Floats b) { return hn::IfThenElse(hn::IsNaN(b), b, at_most(a, b)); }
WEFT_VECTOR_FUNCTION vector_clamp(Floats x, float low, float high) {
  return at_most(at_least(x, splat(low)), splat(high));
}

/// Coefficients are given from the constant term up.
template <class... Rest>
HWY_INLINE Floats polynomial([[maybe_unused]] Floats x, float constant, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return splat(constant);
  } else {
    return hn::MulAdd(polynomial(x, rest...), x, splat(constant));
  }
}

// ln 2 in two parts, the first so short that its product with an exponent is exact.
inline constexpr float kLn2High = 0.693359375f;
inline constexpr float kLn2Low = -2.12194440e-4f;
/// Adding this rounds a small float to an integer, and leaves that integer in the low bits.
inline constexpr float kRounder = 12582912.0f;

/// exp(x) = 2^exponent * (1 + fraction).
struct SplitExp {
  Int32s exponent;
  Floats fraction;
};

HWY_INLINE HWY_MAYBE_UNUSED SplitExp split_exp(Floats x) {
  const Floats shifted = hn::MulAdd(x, splat(1.44269504f), splat(kRounder));
  const Floats n = shifted - splat(kRounder);
  const Floats r = hn::NegMulAdd(n, splat(kLn2Low), hn::NegMulAdd(n, splat(kLn2High), x));
  const Floats tail = polynomial(r, 0.49999994f, 0.16666521f, 0.041668389f, 0.0083687100f, 0.0013814613f);
  return {hn::BitCast(kInt, shifted) - hn::BitCast(kInt, splat(kRounder)), hn::MulAdd(r * r, tail, r)};
}

/// For exponents in [-126, 127]; -127 gives zero.
WEFT_VECTOR_FUNCTION power_of_two(Int32s exponent) {
  return hn::BitCast(kFloat, hn::ShiftLeft<23>(exponent + hn::Set(kInt, 127)));
}

/// exp(x) for x <= 0 only, which needs no handling of overflow.
WEFT_VECTOR_FUNCTION exp_of_negative(Floats x) {
  const SplitExp split = split_exp(at_least(x, splat(-88.0f)));
  const Floats scale = power_of_two(split.exponent);
  return hn::MulAdd(split.fraction, scale, scale);
}

/// 2^x in the same two parts, for x <= 0. Where x is a polynomial's value anyway, this saves the change of base.
HWY_INLINE HWY_MAYBE_UNUSED SplitExp split_exp2(Floats x) {
  x = at_least(x, splat(-127));
  const Floats shifted = x + splat(kRounder), r = x - (shifted - splat(kRounder));
  return {
      hn::BitCast(kInt, shifted) - hn::BitCast(kInt, splat(kRounder)),
      r * polynomial(r, 0.693147188f, 0.240226511f, 0.0555035711f, 0.00961803077f, 0.00133908669f, 0.000154697348f)};
}

WEFT_VECTOR_FUNCTION exp2_of_negative(Floats x) {
#if HWY_TARGET <= HWY_AVX3
  // These two take the nearest whole number off, and put it back as an exponent, infinities included.
  const Floats r{_mm512_reduce_ps(x.raw, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC)};
  const Floats power = polynomial(r, 1.0f, 0.693146978f, 0.240222421f, 0.0555073374f, 0.00967151265f, 0.00132647271f);
  return Floats{_mm512_scalef_ps(power.raw, (x - r).raw)};
#else
  x = at_least(x, splat(-127));
  const Floats shifted = x + splat(kRounder + 127), r = x - (shifted - splat(kRounder + 127));
  return polynomial(r, 1.0f, 0.693146978f, 0.240222421f, 0.0555073374f, 0.00967151265f, 0.00132647271f) *
         hn::BitCast(kFloat, hn::ShiftLeft<23>(hn::BitCast(kInt, shifted)));
#endif
}

WEFT_VECTOR_FUNCTION expm1_of_negative(Floats x) {
  const SplitExp split = split_exp(at_least(x, splat(-88.0f)));
  const Floats scale = power_of_two(split.exponent);
  return hn::MulAdd(split.fraction, scale, scale - splat(1));
}

WEFT_VECTOR_FUNCTION vector_exp(Floats x) {
  const SplitExp split = split_exp(vector_clamp(x, -104.0f, 89.0f));
  const Int32s half = hn::ShiftRight<1>(split.exponent);
  return (split.fraction + splat(1)) * power_of_two(half) * power_of_two(split.exponent - half);
}

WEFT_VECTOR_FUNCTION vector_expm1(Floats x) {
  return hn::IfThenElse(hn::Gt(x, splat(80)), vector_exp(x), expm1_of_negative(x));
}

WEFT_VECTOR_FUNCTION vector_log(Floats x) {
  const auto denormal = hn::Lt(x, splat(FLT_MIN));
  const Int32s bits = hn::BitCast(kInt, hn::IfThenElse(denormal, x * splat(0x1p23f), x));
  // x = 2^exponent * (1 + m), with 1 + m between the roots of 1/2 and 2.
  const Int32s exponent = hn::ShiftRight<23>(bits - hn::Set(kInt, 0x3f3504f3));
  const Floats m = hn::BitCast(kFloat, bits - hn::ShiftLeft<23>(exponent)) - splat(1);
  const Floats n = hn::ConvertTo(kFloat, exponent) - hn::IfThenElseZero(denormal, splat(23));
  const Floats tail = polynomial(m, -0.5f, 0.33333331174f, -0.24999993993f, 0.20000714765f, -0.16668057665f,
                                 0.14249322787f, -0.12420140846f, 0.11676998740f, -0.11514610310f, 0.070376836292f);
  const Floats result = hn::MulAdd(n, splat(kLn2High), m + hn::MulAdd(m * m, tail, n * splat(kLn2Low)));
  const Floats outside = hn::IfThenElse(hn::Eq(x, splat(0)), splat(-INFINITY), splat(NAN));
  return hn::IfThenElse(hn::Gt(x, splat(0)), hn::IfThenElse(hn::Eq(x, splat(INFINITY)), x, result), outside);
}

WEFT_VECTOR_FUNCTION vector_log1p(Floats x) {
  const Floats sum = x + splat(1);
  const Floats result = vector_log(sum) * (x / (sum - splat(1)));  // The quotient undoes the rounding of the sum.
  return hn::IfThenElse(hn::Or(hn::Eq(sum, splat(1)), hn::Eq(x, splat(INFINITY))), x, result);
}

WEFT_VECTOR_FUNCTION vector_sigmoid(Floats x) {
  const Floats small = exp_of_negative(hn::Or(x, splat(-0.0f)));
  return hn::IfThenElse(hn::Lt(x, splat(0)), small, splat(1)) / (small + splat(1));
}

WEFT_VECTOR_FUNCTION vector_tanh(Floats x) {
  const Floats t = expm1_of_negative(hn::Abs(x) * splat(-2));
  return hn::CopySign(t / (t + splat(2)), x);
}

WEFT_VECTOR_FUNCTION vector_softplus(Floats x) {
  return at_least(x, splat(0)) + vector_log1p(exp_of_negative(hn::Or(x, splat(-0.0f))));
}

WEFT_VECTOR_FUNCTION erfc_of_positive(Floats x) {
  const Floats t = splat(1) / hn::MulAdd(x, splat(0.5f), splat(1));
  const Floats fit = polynomial(t, -1.26551223f, 1.00002368f, 0.37409196f, 0.09678418f, -0.18628806f, 0.27886807f,
                                -1.13520398f, 1.48851587f, -0.82215223f, 0.17087277f);
  return t * exp_of_negative(hn::NegMulAdd(x, x, fit));
}

WEFT_VECTOR_FUNCTION vector_erfc(Floats x) {
  const Floats tail = erfc_of_positive(hn::Abs(x));
  return hn::IfThenElse(hn::Lt(x, splat(0)), splat(2) - tail, tail);
}

/// erf and GELU each fit a polynomial to the base-2 logarithm of the normal distribution's tail. It keeps falling past
/// the range of the fit, so large inputs need no clamp.
WEFT_VECTOR_FUNCTION vector_erf(Floats x) {
  const Floats size = hn::Abs(x);
  const SplitExp tail =
      split_exp2(size * polynomial(size, -1.62790709f, -0.918443452f, -0.148329911f, 0.0278755386f, -0.000297049432f,
                                   -0.00180570431f, 0.000549604464f, -5.87207205e-05f));
  const Floats scale = power_of_two(tail.exponent);
  return hn::CopySign(hn::MulAdd(tail.fraction, scale, scale - splat(1)), x);
}

WEFT_VECTOR_FUNCTION vector_gelu(Floats x) {
  const Floats tail = exp2_of_negative(polynomial(hn::Abs(x), -0.999999802f, -1.15111589f, -0.459114166f,
                                                  -0.0527958567f, 0.00750826848f, -0.000477471912f, -4.86731603e-05f,
                                                  1.17309481e-05f, -6.60409992e-07f));
  return x * hn::IfThenElse(hn::Lt(x, splat(0)), tail, splat(1) - tail);
}

/// `shifted_sine` subtracts multiples of pi/2 in three float parts, which loses accuracy past this angle.
inline constexpr float kLargestVectorAngle = 8192;

/// sin(x + quarter_turns * pi / 2), for |x| up to `kLargestVectorAngle`.
WEFT_VECTOR_FUNCTION shifted_sine(Floats x, int quarter_turns) {
  const Floats shifted = hn::MulAdd(x, splat(0.636619772f), splat(kRounder));
  const Floats n = shifted - splat(kRounder);
  Floats r = hn::NegMulAdd(n, splat(1.5703125f), x);
  r = hn::NegMulAdd(n, splat(4.837512969970703125e-4f), r);
  r = hn::NegMulAdd(n, splat(7.54978995489188e-8f), r);
  const Floats r2 = r * r;
  const Floats sine = hn::MulAdd(r * r2, polynomial(r2, -0.16666654611f, 0.0083321608736f, -0.00019515295891f), r);
  const Floats cosine = polynomial(r2, 1.0f, -0.5f, 0.041666645683f, -0.0013887316255f, 0.000024433157118f);
  const Int32s quadrant = hn::BitCast(kInt, shifted) + hn::Set(kInt, quarter_turns);
  const auto odd = hn::RebindMask(kFloat, hn::TestBit(quadrant, hn::Set(kInt, 1)));
  const Floats sign = hn::And(hn::BitCast(kFloat, hn::ShiftLeft<30>(quadrant)), splat(-0.0f));
  return hn::Xor(hn::IfThenElse(odd, cosine, sine), sign);
}

}  // namespace
}  // namespace weft::cpu
