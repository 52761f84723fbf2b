#include "backend/reference/scalar.h"

#include <cmath>
#include <limits>
#include <numbers>

#include "core/check.h"
#include "core/numbers.h"

namespace weft::reference {
namespace {

// Unlike std::clamp, it allows any bounds, and NaN goes through.
double clamp_between(double x, double low, double high) {
  const double raised = x < low ? low : x;
  return raised > high ? high : raised;
}

double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

double unary_exact(const UnaryAttrs& attrs, double x) {
  const double alpha = attrs.alpha;
  const double beta = attrs.beta;
  // clang-format off
  switch (attrs.op) {
    case UnaryOp::Abs: return std::abs(x);
    case UnaryOp::Neg: return -x;
    case UnaryOp::Sign: return x > 0 ? 1 : x < 0 ? -1 : 0;
    case UnaryOp::Square: return x * x;
    case UnaryOp::Clamp: return clamp_between(x, alpha, beta);
    case UnaryOp::Step: return std::isnan(x) ? x : x > 0 ? 1 : alpha;
    case UnaryOp::Ceil: return std::ceil(x);
    case UnaryOp::Floor: return std::floor(x);
    case UnaryOp::Round: return std::nearbyint(x);
    case UnaryOp::Reciprocal: return 1 / x;
    case UnaryOp::Sqrt: return std::sqrt(x);
    case UnaryOp::Rsqrt: return 1 / std::sqrt(x);
    case UnaryOp::Exp: return std::exp(x);
    case UnaryOp::Expm1: return std::expm1(x);
    case UnaryOp::Log: return std::log(x);
    case UnaryOp::Log1p: return std::log1p(x);
    case UnaryOp::Sin: return std::sin(x);
    case UnaryOp::Cos: return std::cos(x);
    case UnaryOp::Tan: return std::tan(x);
    case UnaryOp::Asin: return std::asin(x);
    case UnaryOp::Acos: return std::acos(x);
    case UnaryOp::Atan: return std::atan(x);
    case UnaryOp::Sinh: return std::sinh(x);
    case UnaryOp::Cosh: return std::cosh(x);
    case UnaryOp::Tanh: return std::tanh(x);
    case UnaryOp::Asinh: return std::asinh(x);
    case UnaryOp::Acosh: return std::acosh(x);
    case UnaryOp::Atanh: return std::atanh(x);
    case UnaryOp::Erf: return std::erf(x);
    case UnaryOp::Erfc: return std::erfc(x);
    case UnaryOp::Sigmoid: return sigmoid(x);
    case UnaryOp::Softplus: return (x > 0 ? x : 0) + std::log1p(std::exp(-std::abs(x)));
    case UnaryOp::Elu: return x >= 0 ? beta * x : alpha * std::expm1(x);
    case UnaryOp::LeakyRelu: return x < 0 ? alpha * x : x;
    case UnaryOp::HardSigmoid: return clamp_between(alpha * x + beta, 0, 1);
    case UnaryOp::HardSwish: return x * clamp_between(x / 6 + 0.5, 0, 1);
    case UnaryOp::Swish: return x * sigmoid(x);
    case UnaryOp::Gelu: return x * std::erfc(-x / std::numbers::sqrt2) / 2;
    case UnaryOp::Not: break;
  }
  // clang-format on
  fail("Not does not take floats");
}

template <class T>
T with_sign_of_divisor(T remainder, T divisor) {
  return remainder != 0 && (remainder < 0) != (divisor < 0) ? remainder + divisor : remainder;
}

template <class T>
T float_binary(BinaryOp op, T a, T b) {
  // clang-format off
  switch (op) {
    case BinaryOp::Add: return a + b;
    case BinaryOp::Sub: return a - b;
    case BinaryOp::Mul: return a * b;
    case BinaryOp::Div: return a / b;
    case BinaryOp::FloorDiv: return std::floor(a / b);
    case BinaryOp::Mod: return with_sign_of_divisor(std::fmod(a, b), b);
    case BinaryOp::Pow: return std::pow(a, b);
    case BinaryOp::Max: return a > b || std::isnan(a) ? a : b;
    case BinaryOp::Min: return a < b || std::isnan(a) ? a : b;
    case BinaryOp::SquaredDifference: return (a - b) * (a - b);
    case BinaryOp::Atan2: return std::atan2(a, b);
    case BinaryOp::Prelu: return a < 0 ? a * b : a;
    default: fail("bitwise ops do not take floats");
  }
  // clang-format on
}

// Integers of every width are computed in 64 bits, on unsigned ones where a result may wrap around.
using Bits = std::uint64_t;

template <class T>
T integer_power(T base, T exponent) {
  if (exponent < 0) return base == 1 || base == static_cast<T>(-1) ? (exponent % 2 == 0 ? 1 : base) : 0;
  Bits result = 1;
  for (auto factor = static_cast<Bits>(base); exponent > 0; exponent >>= 1, factor *= factor) {
    if ((exponent & 1) != 0) result *= factor;
  }
  return static_cast<T>(result);
}

template <class T>
T integer_division(BinaryOp op, T a, T b) {
  if (b == 0) return 0;
  // The lowest value over -1 would trap.
  if (std::is_signed_v<T> && b == static_cast<T>(-1))
    return op == BinaryOp::Mod ? 0 : static_cast<T>(0 - static_cast<Bits>(a));
  const T remainder = with_sign_of_divisor<T>(a % b, b);
  return op == BinaryOp::Mod ? remainder : a / b - (op == BinaryOp::FloorDiv && remainder != a % b);
}

template <class T>
T integer_binary(BinaryOp op, T a, T b, DType dtype) {
  const auto x = static_cast<Bits>(a);
  const auto y = static_cast<Bits>(b);
  const auto count = [&] { return std::clamp<T>(b, 0, 8 * element_bytes(dtype) - 1); };
  // clang-format off
  switch (op) {
    case BinaryOp::Add: return static_cast<T>(x + y);
    case BinaryOp::Sub: return static_cast<T>(x - y);
    case BinaryOp::Mul: return static_cast<T>(x * y);
    case BinaryOp::Div: case BinaryOp::FloorDiv: case BinaryOp::Mod: return integer_division(op, a, b);
    case BinaryOp::Pow: return integer_power(a, b);
    case BinaryOp::Max: return std::max(a, b);
    case BinaryOp::Min: return std::min(a, b);
    case BinaryOp::SquaredDifference: return static_cast<T>((x - y) * (x - y));
    case BinaryOp::And: return a & b;
    case BinaryOp::Or: return a | b;
    case BinaryOp::Xor: return a ^ b;
    case BinaryOp::ShiftLeft: return static_cast<T>(x << count());
    case BinaryOp::ShiftRight: return a >> count();
    default: fail("Atan2 and Prelu do not take integers");
  }
  // clang-format on
}

template <class T>
T integer_unary(const UnaryAttrs& attrs, T x) {
  const auto bits = static_cast<Bits>(x);
  const auto value = static_cast<double>(x);
  // clang-format off
  switch (attrs.op) {
    case UnaryOp::Abs: return x < 0 ? static_cast<T>(0 - bits) : x;
    case UnaryOp::Neg: return static_cast<T>(0 - bits);
    case UnaryOp::Square: return static_cast<T>(bits * bits);
    case UnaryOp::Not: return static_cast<T>(~bits);
    default: break;
  }
  // clang-format on
  // An unchanged value is returned as it is, because a double cannot hold every 64-bit integer.
  const double result = unary_exact(attrs, value);
  if (result == value) return x;
  T whole = 0;
  set_number(&whole, dtype_of<T>, 0, result);
  return whole;
}

}  // namespace

template <class T>
T unary(const UnaryAttrs& attrs, T x) {
  if constexpr (std::same_as<T, bool>) {
    return attrs.op == UnaryOp::Not ? !x : unary_exact(attrs, x) != 0;
  } else if constexpr (std::floating_point<T>) {
    return static_cast<T>(unary_exact(attrs, x));
  } else {
    return integer_unary(attrs, x);
  }
}

template <class T>
T binary(BinaryOp op, T a, T b, DType dtype) {
  if constexpr (std::floating_point<T>) {
    return float_binary(op, a, b);
  } else {
    return static_cast<T>(
        integer_binary<std::conditional_t<std::same_as<T, Bits>, Bits, std::int64_t>>(op, a, b, dtype));
  }
}

#define WEFT_FOR(T)                       \
  template T unary(const UnaryAttrs&, T); \
  template T binary(BinaryOp, T, T, DType);
WEFT_FOR(float)
WEFT_FOR(std::int32_t)
WEFT_FOR(bool)
WEFT_FOR(double)
WEFT_FOR(std::int64_t)
WEFT_FOR(std::uint64_t)
#undef WEFT_FOR

}  // namespace weft::reference
