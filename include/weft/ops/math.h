// Elementwise arithmetic. Operands broadcast, and are promoted in the order bool, integers, floats, complex64.
#pragma once

#include "weft/tensor.h"

namespace weft {

/// A float is truncated to an integer, and a complex number keeps its real part.
Tensor cast(const Tensor& x, DType dtype);
/// The dtype that an op on both gives.
DType upcast_type(DType a, DType b);

Tensor add(const Tensor& a, const Tensor& b);
/// The sum of tensors of one shape and dtype.
Tensor add_n(const Tensors& tensors);
Tensor sub(const Tensor& a, const Tensor& b);
Tensor mul(const Tensor& a, const Tensor& b);
/// On two int32 tensors this is `floor_div`.
Tensor div(const Tensor& a, const Tensor& b);
/// 0 where `b` is 0.
Tensor div_no_nan(const Tensor& a, const Tensor& b);
/// 0 where `b` is 0, even if `a` is not finite.
Tensor mul_no_nan(const Tensor& a, const Tensor& b);
Tensor floor_div(const Tensor& a, const Tensor& b);
/// Rounds toward zero.
Tensor truncate_div(const Tensor& a, const Tensor& b);
/// Has the sign of `b`.
Tensor mod(const Tensor& a, const Tensor& b);
/// Has the sign of `a`.
Tensor truncate_mod(const Tensor& a, const Tensor& b);
Tensor pow(const Tensor& base, const Tensor& exponent);
Tensor maximum(const Tensor& a, const Tensor& b);
Tensor minimum(const Tensor& a, const Tensor& b);
Tensor squared_difference(const Tensor& a, const Tensor& b);
Tensor atan2(const Tensor& y, const Tensor& x);
/// `x * log(y)`, `x * log1p(y)` and `x / y`, each 0 where `x` is 0.
Tensor xlogy(const Tensor& x, const Tensor& y);
Tensor xlog1py(const Tensor& x, const Tensor& y);
Tensor xdivy(const Tensor& x, const Tensor& y);

// These keep int32. `abs` of complex64 is the float32 magnitude.
Tensor abs(const Tensor& x);
Tensor neg(const Tensor& x);
Tensor sign(const Tensor& x);
Tensor square(const Tensor& x);
Tensor clip_by_value(const Tensor& x, double min, double max);
/// 1 where `x` is positive, and `alpha` elsewhere.
Tensor step(const Tensor& x, float alpha = 0);
Tensor ceil(const Tensor& x);
Tensor floor(const Tensor& x);
/// Halves go to the even neighbour.
Tensor round(const Tensor& x);

// These give float32, or float64 for a float64 input.
Tensor reciprocal(const Tensor& x);
Tensor sqrt(const Tensor& x);
Tensor rsqrt(const Tensor& x);
Tensor exp(const Tensor& x);
Tensor expm1(const Tensor& x);
Tensor log(const Tensor& x);
Tensor log1p(const Tensor& x);
Tensor sin(const Tensor& x);
Tensor cos(const Tensor& x);
Tensor tan(const Tensor& x);
Tensor asin(const Tensor& x);
Tensor acos(const Tensor& x);
Tensor atan(const Tensor& x);
Tensor sinh(const Tensor& x);
Tensor cosh(const Tensor& x);
Tensor tanh(const Tensor& x);
Tensor asinh(const Tensor& x);
Tensor acosh(const Tensor& x);
Tensor atanh(const Tensor& x);
Tensor erf(const Tensor& x);
Tensor erfc(const Tensor& x);

Tensor complex(const Tensor& real, const Tensor& imag);
Tensor real(const Tensor& x);
Tensor imag(const Tensor& x);
Tensor conj(const Tensor& x);
/// The argument of each complex number, in radians.
Tensor angle(const Tensor& x);

inline Tensor operator+(const Tensor& a, const Tensor& b) { return add(a, b); }
inline Tensor operator-(const Tensor& a, const Tensor& b) { return sub(a, b); }
inline Tensor operator*(const Tensor& a, const Tensor& b) { return mul(a, b); }
inline Tensor operator/(const Tensor& a, const Tensor& b) { return div(a, b); }
inline Tensor operator%(const Tensor& a, const Tensor& b) { return mod(a, b); }
inline Tensor operator-(const Tensor& x) { return neg(x); }
// These rebind the handle. Other handles keep the old value.
inline Tensor& operator+=(Tensor& a, const Tensor& b) { return a = add(a, b); }
inline Tensor& operator-=(Tensor& a, const Tensor& b) { return a = sub(a, b); }
inline Tensor& operator*=(Tensor& a, const Tensor& b) { return a = mul(a, b); }
inline Tensor& operator/=(Tensor& a, const Tensor& b) { return a = div(a, b); }

}  // namespace weft
