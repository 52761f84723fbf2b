#include "backend/gpu/web/float_functions.h"

namespace weft::gpu {
namespace {

// A function calls only those below it.
constexpr std::string_view kFloatFunctions[] = {
    R"(to_int(x: f32) -> i32 {
  return select(select(i32(x), 2147483647, x >= 2147483648.0), 0, is_nan(x));
})",
    R"(powf(a: f32, b: f32) -> f32 {
  if (b == 0.0 || a == 1.0) { return 1.0; }
  if (is_nan(a) || is_nan(b) || (a < 0.0 && is_finite(a) && floor(b) != b)) { return nan(); }
  var size: f32 = 1.0;
  if (floor(b) == b && abs(b) <= 64.0) {
    var base: f32 = abs(a);
    for (var rest: u32 = u32(abs(b)); rest > 0u; rest >>= 1u) {
      if ((rest & 1u) != 0u) { size *= base; }
      base *= base;
    }
    if (b < 0.0) { size = 1.0 / size; }
  } else if (a == 0.0 || !is_finite(a)) {
    size = select(0.0, from_bits(0x7f800000u), (a == 0.0) == (b < 0.0));
  } else {
    size = pow(abs(a), b);
  }
  return select(size, -size, bitcast<i32>(a) < 0 && fract(b * 0.5) == 0.5);
})",
    // A GPU's division is not rounded exactly, so these two divide the mantissas as integers, eight bits at a time.
    R"(fmodf(a: f32, b: f32) -> f32 {
  let x: u32 = bitcast<u32>(a) & 0x7fffffffu;
  let y: u32 = bitcast<u32>(b) & 0x7fffffffu;
  if (y == 0u || x >= 0x7f800000u || y > 0x7f800000u) { return nan(); }
  if (x < y) { return a; }
  let high: u32 = max(x >> 23u, 1u) - 1u;
  let low: u32 = max(y >> 23u, 1u) - 1u;
  let divisor: u32 = y - (low << 23u);
  var rest: u32 = (x - (high << 23u)) % divisor;
  for (var left: u32 = high - low; left > 0u; left -= min(left, 8u)) { rest = (rest << min(left, 8u)) % divisor; }
  let shift: u32 = min(normal_shift(rest), low);
  return from_bits(select((rest << shift) + ((low - shift) << 23u), 0u, rest == 0u) | (bitcast<u32>(a) ^ x));
})",
    R"(floor_divide(a: f32, b: f32) -> f32 {
  let x: u32 = bitcast<u32>(a) & 0x7fffffffu;
  let y: u32 = bitcast<u32>(b) & 0x7fffffffu;
  // The reciprocal of a large divisor may be taken as zero, so only its sign goes with an infinity.
  if (x == 0x7f800000u && y < 0x7f800000u) { return select(a, -a, bitcast<i32>(b) < 0); }
  if (min(x, y) == 0u || max(x, y) >= 0x7f800000u) { return floor(a / b); }
  let high: u32 = max(x >> 23u, 1u) - 1u;
  let low: u32 = max(y >> 23u, 1u) - 1u;
  let x_shift: u32 = normal_shift(x - (high << 23u));
  let y_shift: u32 = normal_shift(y - (low << 23u));
  let dividend: u32 = (x - (high << 23u)) << x_shift;
  let divisor: u32 = (y - (low << 23u)) << y_shift;
  let is_less: u32 = u32(dividend < divisor);
  let exponent: i32 = i32(high - x_shift - low + y_shift - is_less);
  var rest: u32 = (dividend << is_less) - divisor;
  var bits: u32 = 1u;
  for (var digit: i32 = 0; digit < 3; digit++) {
    bits = (bits << 8u) + (rest << 8u) / divisor;
    rest = (rest << 8u) % divisor;
  }
  let rounded: u32 = min((u32(clamp(exponent, -2, 128) + 126) << 23u) + (bits + 1u) / 2u, 0x7f800000u);
  let underflows: bool = exponent < -150 || (exponent == -150 && dividend == divisor);
  return floor(from_bits(select(rounded, 0u, underflows) | ((bitcast<u32>(a) ^ bitcast<u32>(b)) & 0x80000000u)));
})",
    // How far a mantissa has to move for its first one to be bit 23.
    R"(normal_shift(mantissa: u32) -> u32 { return 150u - (bitcast<u32>(f32(max(mantissa, 1u))) >> 23u); })",
    R"(tanf(x: f32) -> f32 { return sine(x, 0) / sine(x, 1); })",
    R"(sinf(x: f32) -> f32 { return sine(x, 0); })",
    R"(cosf(x: f32) -> f32 { return sine(x, 1); })",
    R"(asinf(x: f32) -> f32 { return atan2f(x, sqrtf((1.0 - x) * (1.0 + x))); })",
    R"(acosf(x: f32) -> f32 { return atan2f(sqrtf((1.0 - x) * (1.0 + x)), x); })",
    R"(atanf(x: f32) -> f32 { return atan2f(x, 1.0); })",
    R"(sinhf(x: f32) -> f32 { return 0.5 * (expm1f(x) - expm1f(-x)); })",
    R"(coshf(x: f32) -> f32 { return 0.5 * (expf(x) + expf(-x)); })",
    R"(asinhf(x: f32) -> f32 {
  return sign(x) * select(log1pf(abs(x) + x * x / (1.0 + sqrt(x * x + 1.0))), logf(abs(x)) + 0.693147181, abs(x) > 1e9);
})",
    R"(acoshf(x: f32) -> f32 { return logf(x + sqrtf(x - 1.0) * sqrtf(x + 1.0)); })",
    R"(atanhf(x: f32) -> f32 { return 0.5 * (log1pf(x) - log1pf(-x)); })",
    R"(gelu(x: f32) -> f32 { return 0.5 * x * erfcf(x * -0.707106781); })",
    R"(rsqrtf(x: f32) -> f32 { return 1.0 / sqrtf(x); })",
    R"(rintf(x: f32) -> f32 { return round(x); })",
    R"(times(a: f32, b: f32) -> f32 { return a * b; })",
    // One step of refinement, so that 6 / 3 is not just under 2 when a floor or a cast follows.
    R"(divide(a: f32, b: f32) -> f32 {
  let rough: f32 = a / b;
  let better: f32 = rough + fma(-rough, b, a) / b;
  // A driver may simplify that step away, so an exact whole quotient is also found by rounding.
  let whole: f32 = round(rough);
  return select(select(rough, better, is_finite(better)), whole, whole * b == a);
})",
    R"(atan2f(y: f32, x: f32) -> f32 {
  if (is_nan(x) || is_nan(y)) { return nan(); }
  let ratio: f32 = select(min(abs(x), abs(y)) / max(abs(x), abs(y)), select(1.0, 0.0, x == 0.0), abs(x) == abs(y));
  let near: f32 = select(small_atan(ratio), 1.570796327 - small_atan(ratio), abs(y) > abs(x));
  let turned: f32 = select(near, 3.141592654 - near, bitcast<i32>(x) < 0);
  return select(turned, -turned, bitcast<i32>(y) < 0);
})",
    R"(small_atan(x: f32) -> f32 {
  let far: bool = x > 0.414213562;
  let t: f32 = select(x, (x - 1.0) / (x + 1.0), far);
  let s: f32 = t * t;
  let tail: f32 = 1.0 / 9.0 - s * (1.0 / 11.0 - s * (1.0 / 13.0 - s / 15.0));
  return select(0.0, 0.785398163, far) + t * (1.0 - s * (1.0 / 3.0 - s * (0.2 - s * (1.0 / 7.0 - s * tail))));
})",
    // The sine of x plus a number of quarter turns. The hardware's may be off by 2^-11.
    R"(sine(x: f32, quarters: i32) -> f32 {
  let turns: f32 = round(x * 0.636619772);
  let r: f32 = fma(turns, -7.549789954e-8, fma(turns, -4.837512970e-4, fma(turns, -1.5703125, x)));
  let s: f32 = r * r;
  let odd: f32 = r * (1.0 - s * (1.0 / 6.0 - s * (1.0 / 120.0 - s * (1.0 / 5040.0 - s / 362880.0))));
  let even: f32 = 1.0 - s * (0.5 - s * (1.0 / 24.0 - s * (1.0 / 720.0 - s / 40320.0)));
  let quadrant: i32 = i32(turns) + quarters;
  let value: f32 = clamp(select(odd, even, (quadrant & 1) != 0), -1.0, 1.0);
  return select(nan(), select(value, -value, (quadrant & 2) != 0), is_finite(x));
})",
    R"(erff(x: f32) -> f32 {
  let s: f32 = x * x;
  let tail: f32 = 0.1 - s * (1.0 / 42.0 - s * (1.0 / 216.0 - s / 1320.0));
  let series: f32 = 1.128379167 * x * (1.0 - s * (1.0 / 3.0 - s * tail));
  return select(1.0 - erfcf(x), series, s < 0.25);
})",
    // A Chebyshev fit, with a relative error under 1.2e-7.
    R"(erfcf(x: f32) -> f32 {
  let t: f32 = 1.0 / (1.0 + 0.5 * abs(x));
  let high: f32 = 0.27886807 + t * (-1.13520398 + t * (1.48851587 + t * (-0.82215223 + t * 0.17087277)));
  let fit: f32 = -1.26551223 + t * (1.00002368 + t * (0.37409196 + t * (0.09678418 + t * (-0.18628806 + t * high))));
  let tail: f32 = t * exp(fit - x * x);
  return select(tail, 2.0 - tail, x < 0.0);
})",
    R"(tanhf(x: f32) -> f32 {
  let e: f32 = expm1f(-2.0 * abs(x));
  return select(-e, e, x < 0.0) / (e + 2.0);
})",
    R"(expm1f(x: f32) -> f32 {
  let series: f32 = x * (1.0 + x * (0.5 + x * (1.0 / 6.0 + x * (1.0 / 24.0 + x * (1.0 / 120.0 + x / 720.0)))));
  return select(expf(x) - 1.0, series, abs(x) < 0.25);
})",
    R"(log1pf(x: f32) -> f32 {
  let t: f32 = x / (2.0 + x);
  let s: f32 = t * t;
  return select(logf(1.0 + x), 2.0 * t * (1.0 + s * (1.0 / 3.0 + s * (0.2 + s * (1.0 / 7.0 + s / 9.0)))), abs(x) < 0.3);
})",
    R"(logf(x: f32) -> f32 {
  return select(select(select(x, log(x), is_finite(x)), from_bits(0xff800000u), x == 0.0), nan(), x < 0.0);
})",
    R"(sqrtf(x: f32) -> f32 { return select(sqrt(x), nan(), x < 0.0); })",
    R"(sigmoid(x: f32) -> f32 { return 1.0 / (1.0 + expf(-x)); })",
    R"(expf(x: f32) -> f32 { return select(exp(x), x, is_nan(x)); })",
    R"(clamped(x: f32, low: f32, high: f32) -> f32 { return select(min(max(x, low), high), x, is_nan(x)); })",
    R"(larger(a: f32, b: f32) -> f32 { return select(max(a, b), nan(), is_nan(a) || is_nan(b)); })",
    R"(smaller(a: f32, b: f32) -> f32 { return select(min(a, b), nan(), is_nan(a) || is_nan(b)); })",
    // A driver may assume that floats are finite, so these look at the bits.
    R"(compared(test: bool, a: f32, b: f32, if_nan: bool) -> bool {
  return select(test, if_nan, is_nan(a) || is_nan(b));
})",
    R"(is_nan(x: f32) -> bool { return (bitcast<u32>(x) & 0x7fffffffu) > 0x7f800000u; })",
    R"(is_finite(x: f32) -> bool { return (bitcast<u32>(x) & 0x7fffffffu) < 0x7f800000u; })",
    R"(nan() -> f32 { return from_bits(0x7fc00000u); })",
    R"(from_bits(bits: u32) -> f32 { return bitcast<f32>(bits); })",
};

}  // namespace

std::span<const std::string_view> float_functions() { return kFloatFunctions; }

}  // namespace weft::gpu
