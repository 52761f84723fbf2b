#include "backend/webgpu/wgsl/library.h"

#include <string_view>

namespace weft::webgpu {
namespace {

// A function calls only those below it.
constexpr std::string_view kLibrary[] = {
    R"(random_normal(key: vec4<u32>, i: u32, bound: f32) -> f32 {
  for (var draw = 0u; ; draw += 2u) {
    let radius = sqrt(max(0.0, -2.0 * log(random_uniform(key, i, draw) + 0x1p-24f)));
    let value = -radius * cos(6.283185307 * (random_uniform(key, i, draw + 1u) - 0.5));
    if (abs(value) <= bound) { return value; }
  }
})",
    R"(random_uniform(key: vec4<u32>, i: u32, draw: u32) -> f32 {
  return f32((mix_bits(mix_bits(mix_bits(i + key.x) ^ key.y) + key.z + draw * 0x9e3779b9u) ^ key.w) >> 8u) * 0x1p-24f;
})",
    R"(mix_bits(x: u32) -> u32 {
  let a = (x ^ (x >> 16u)) * 0x7feb352du;
  let b = (a ^ (a >> 15u)) * 0x846ca68bu;
  return b ^ (b >> 16u);
})",
    R"(to_int(x: f32) -> i32 {
  return select(select(i32(x), 2147483647, x >= 2147483648.0), 0, is_nan(x));
})",
    R"(int_floor_div(a: i32, b: i32) -> i32 {
  return select(int_div(a, b) - i32(int_mod(a, b) != 0 && (a < 0) != (b < 0)), 0, b == 0);
})",
    R"(int_mod(a: i32, b: i32) -> i32 {
  let rest = a - int_div(a, b) * b;
  return select(rest + select(0, b, rest != 0 && (rest < 0) != (b < 0)), 0, b == 0);
})",
    R"(int_div(a: i32, b: i32) -> i32 { return select(a / b, 0, b == 0); })",
    R"(int_pow(a: i32, b: i32) -> i32 {
  if (b < 0) { return select(0, select(a, 1, (b & 1) == 0), a == 1 || a == -1); }
  var result = 1;
  var base = a;
  for (var rest = b; rest > 0; rest >>= 1u) {
    if ((rest & 1) != 0) { result *= base; }
    base *= base;
  }
  return result;
})",
    R"(float_pow(a: f32, b: f32) -> f32 {
  if (b == 0.0 || a == 1.0) { return 1.0; }
  if (is_nan(a) || is_nan(b) || (a < 0.0 && is_finite(a) && floor(b) != b)) { return nan(); }
  var size = 1.0;
  if (floor(b) == b && abs(b) <= 64.0) {
    var base = abs(a);
    for (var rest = u32(abs(b)); rest > 0u; rest >>= 1u) {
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
    R"(float_mod(a: f32, b: f32) -> f32 {
  let rest = fma(-floor(divide(a, b)), b, a);
  return select(select(rest, rest + b, rest != 0.0 && (rest < 0.0) != (b < 0.0)), nan(), b == 0.0);
})",
    // One step of refinement, so that 6 / 3 is not just under 2 when a floor or a cast follows.
    R"(divide(a: f32, b: f32) -> f32 {
  let rough = a / b;
  let better = rough + fma(-rough, b, a) / b;
  return select(rough, better, is_finite(better));
})",
    R"(angle(y: f32, x: f32) -> f32 {
  if (is_nan(x) || is_nan(y)) { return nan(); }
  let ratio = select(min(abs(x), abs(y)) / max(abs(x), abs(y)), select(1.0, 0.0, x == 0.0), abs(x) == abs(y));
  let near = select(small_atan(ratio), 1.570796327 - small_atan(ratio), abs(y) > abs(x));
  let turned = select(near, 3.141592654 - near, bitcast<i32>(x) < 0);
  return select(turned, -turned, bitcast<i32>(y) < 0);
})",
    R"(small_atan(x: f32) -> f32 {
  let far = x > 0.414213562;
  let t = select(x, (x - 1.0) / (x + 1.0), far);
  let s = t * t;
  let tail = 1.0 / 9 - s * (1.0 / 11 - s * (1.0 / 13 - s / 15));
  return select(0.0, 0.785398163, far) + t * (1.0 - s * (1.0 / 3 - s * (0.2 - s * (1.0 / 7 - s * tail))));
})",
    // The sine of x plus a number of quarter turns. The hardware's may be off by 2^-11.
    R"(sine(x: f32, quarters: i32) -> f32 {
  let turns = round(x * 0.636619772);
  let r = fma(turns, -7.549789954e-8, fma(turns, -4.837512970e-4, fma(turns, -1.5703125, x)));
  let s = r * r;
  let odd = r * (1.0 - s * (1.0 / 6 - s * (1.0 / 120 - s * (1.0 / 5040 - s / 362880))));
  let even = 1.0 - s * (0.5 - s * (1.0 / 24 - s * (1.0 / 720 - s / 40320)));
  let quadrant = i32(turns) + quarters;
  let value = clamp(select(odd, even, (quadrant & 1) != 0), -1.0, 1.0);
  return select(nan(), select(value, -value, (quadrant & 2) != 0), is_finite(x));
})",
    R"(erf(x: f32) -> f32 {
  let s = x * x;
  let series = 1.128379167 * x * (1.0 - s * (1.0 / 3 - s * (0.1 - s * (1.0 / 42 - s * (1.0 / 216 - s / 1320)))));
  return select(1.0 - erfc(x), series, s < 0.25);
})",
    // A Chebyshev fit, with a relative error under 1.2e-7.
    R"(erfc(x: f32) -> f32 {
  let t = 1.0 / (1.0 + 0.5 * abs(x));
  let high = 0.27886807 + t * (-1.13520398 + t * (1.48851587 + t * (-0.82215223 + t * 0.17087277)));
  let fit = -1.26551223 + t * (1.00002368 + t * (0.37409196 + t * (0.09678418 + t * (-0.18628806 + t * high))));
  let tail = t * exp(fit - x * x);
  return select(tail, 2.0 - tail, x < 0.0);
})",
    R"(hyperbolic_tangent(x: f32) -> f32 {
  let e = expm1(-2.0 * abs(x));
  return select(-e, e, x < 0.0) / (e + 2.0);
})",
    R"(expm1(x: f32) -> f32 {
  let series = x * (1.0 + x * (0.5 + x * (1.0 / 6 + x * (1.0 / 24 + x * (1.0 / 120 + x / 720)))));
  return select(exponential(x) - 1.0, series, abs(x) < 0.25);
})",
    R"(log1p(x: f32) -> f32 {
  let t = x / (2.0 + x);
  let s = t * t;
  return select(logarithm(1.0 + x), 2.0 * t * (1.0 + s * (1.0 / 3 + s * (0.2 + s * (1.0 / 7 + s / 9)))), abs(x) < 0.3);
})",
    R"(logarithm(x: f32) -> f32 {
  return select(select(select(x, log(x), is_finite(x)), from_bits(0xff800000u), x == 0.0), nan(), x < 0.0);
})",
    R"(root(x: f32) -> f32 { return select(sqrt(x), nan(), x < 0.0); })",
    R"(sigmoid(x: f32) -> f32 { return 1.0 / (1.0 + exponential(-x)); })",
    R"(exponential(x: f32) -> f32 { return select(exp(x), x, is_nan(x)); })",
    R"(bounded(x: f32, low: f32, high: f32) -> f32 { return select(min(max(x, low), high), x, is_nan(x)); })",
    R"(larger(a: f32, b: f32) -> f32 { return select(max(a, b), nan(), is_nan(a) || is_nan(b)); })",
    R"(smaller(a: f32, b: f32) -> f32 { return select(min(a, b), nan(), is_nan(a) || is_nan(b)); })",
    // A driver may assume that floats are finite, so these look at the bits.
    R"(is_nan(x: f32) -> bool { return (bitcast<u32>(x) & 0x7fffffffu) > 0x7f800000u; })",
    R"(is_finite(x: f32) -> bool { return (bitcast<u32>(x) & 0x7fffffffu) < 0x7f800000u; })",
    R"(nan() -> f32 { return from_bits(0x7fc00000u); })",
    R"(from_bits(bits: u32) -> f32 { return bitcast<f32>(bits); })",
};

}  // namespace

std::string with_library_functions(std::string source) {
  for (const std::string_view function : kLibrary) {
    const std::string_view call = function.substr(0, function.find('(') + 1);
    if (source.find(call) != std::string::npos) source.append("fn ").append(function).push_back('\n');
  }
  return source;
}

}  // namespace weft::webgpu
