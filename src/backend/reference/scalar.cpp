#include "backend/reference/scalar.h"

#include <cmath>
#include <limits>
#include <numbers>

#include "core/check.h"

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
  fail("Not does not take float32");
}

std::int32_t wrap(std::int64_t value) { return static_cast<std::int32_t>(value); }

std::int32_t integer_power(std::int32_t base, std::int32_t exponent) {
  if (exponent < 0) return base == 1 || base == -1 ? (exponent % 2 == 0 ? 1 : base) : 0;
  std::int32_t result = 1;
  for (; exponent > 0; exponent >>= 1, base = wrap(std::int64_t{base} * base)) {
    if ((exponent & 1) != 0) result = wrap(std::int64_t{result} * base);
  }
  return result;
}

template <class T>
T with_sign_of_divisor(T remainder, T divisor) {
  return remainder != 0 && (remainder < 0) != (divisor < 0) ? remainder + divisor : remainder;
}

}  // namespace

float unary(const UnaryAttrs& attrs, float x) { return static_cast<float>(unary_exact(attrs, x)); }

std::int32_t unary(const UnaryAttrs& attrs, std::int32_t x) {
  const std::int64_t wide = x;
  // clang-format off
  switch (attrs.op) {
    case UnaryOp::Abs: return wrap(std::abs(wide));
    case UnaryOp::Neg: return wrap(-wide);
    case UnaryOp::Square: return wrap(wide * wide);
    case UnaryOp::Not: return ~x;
    default: return to_int32(unary_exact(attrs, x));
  }
  // clang-format on
}

bool unary(const UnaryAttrs& attrs, bool x) { return attrs.op == UnaryOp::Not ? !x : unary_exact(attrs, x) != 0; }

float binary(BinaryOp op, float a, float b) {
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
    default: fail("bitwise ops do not take float32");
  }
  // clang-format on
}

std::int32_t binary(BinaryOp op, std::int32_t a, std::int32_t b) {
  const std::int64_t x = a;
  const std::int64_t y = b;
  // clang-format off
  switch (op) {
    case BinaryOp::Add: return wrap(x + y);
    case BinaryOp::Sub: return wrap(x - y);
    case BinaryOp::Mul: return wrap(x * y);
    case BinaryOp::Div: return y == 0 ? 0 : wrap(x / y);
    case BinaryOp::FloorDiv: return y == 0 ? 0 : wrap((x - with_sign_of_divisor(x % y, y)) / y);
    case BinaryOp::Mod: return y == 0 ? 0 : wrap(with_sign_of_divisor(x % y, y));
    case BinaryOp::Pow: return integer_power(a, b);
    case BinaryOp::Max: return std::max(a, b);
    case BinaryOp::Min: return std::min(a, b);
    case BinaryOp::SquaredDifference: return integer_power(wrap(x - y), 2);
    case BinaryOp::And: return a & b;
    case BinaryOp::Or: return a | b;
    case BinaryOp::Xor: return a ^ b;
    case BinaryOp::ShiftLeft: return wrap(x << std::clamp(b, 0, 31));
    case BinaryOp::ShiftRight: return a >> std::clamp(b, 0, 31);
    default: fail("Atan2 and Prelu do not take int32");
  }
  // clang-format on
}

bool binary(BinaryOp op, bool a, bool b) { return binary(op, std::int32_t{a}, std::int32_t{b}) != 0; }

bool compare(CompareOp op, double a, double b) {
  // clang-format off
  switch (op) {
    case CompareOp::Equal: return a == b;
    case CompareOp::NotEqual: return a != b;
    case CompareOp::Less: return a < b;
    case CompareOp::LessEqual: return a <= b;
    case CompareOp::Greater: return a > b;
    default: return a >= b;
  }
  // clang-format on
}

std::int32_t to_int32(double x) {
  using Int32 = std::numeric_limits<std::int32_t>;
  return std::isnan(x) ? 0 : static_cast<std::int32_t>(clamp_between(x, Int32::min(), Int32::max()));
}

}  // namespace weft::reference
