#include "ops/special_functions.h"

#include <array>
#include <cmath>
#include <numbers>
#include <utility>

#include "core/check.h"
#include "platform/c_library.h"
#include "weft/ops/host_op.h"
#include "weft/ops/math.h"
#include "weft/ops/shape.h"

namespace weft {
namespace {

using platform::log_gamma;

template <class... Numbers>
constexpr std::size_t arity_of(double (*)(Numbers...)) {
  return sizeof...(Numbers);
}

Tensor apply_in_float64(const HostOp& op, const Check& check, std::size_t arity, Tensors operands) {
  check(operands.size() == arity, "it takes {} operands, got {}", arity, operands.size());
  const DType dtype = operands[0].dtype() == DType::Float64 ? DType::Float64 : DType::Float32;
  Shape shape;
  for (const Tensor& operand : operands) shape = broadcast_args(shape, operand.shape());
  for (Tensor& operand : operands) operand = broadcast_to(cast(operand, DType::Float64), shape);
  return cast(op(operands, shape, DType::Float64), dtype);
}

template <auto Function>
Tensor on_host(std::string_view name, const Tensors& operands) {
  static const HostOp op = host_op(std::string(name), [](std::span<const HostArray> inputs, HostArray& output) {
    const std::span<double> results = output.mutable_data<double>();
    for (std::size_t i = 0; i < results.size(); ++i) {
      std::array<double, arity_of(Function)> arguments{};
      for (std::size_t k = 0; k < arguments.size(); ++k) arguments[k] = inputs[k].data<double>()[i];
      results[i] = std::apply(Function, arguments);
    }
  });
  return apply_in_float64(op, {name}, arity_of(Function), operands);
}

double digamma(double x) {
  if (x <= 0) return x == std::floor(x) ? NAN : digamma(1 - x) - std::numbers::pi / std::tan(std::numbers::pi * x);
  double shift = 0;
  for (; x < 40; ++x) shift += 1 / x;
  const double r = 1 / (x * x);
  return std::log(x) - 0.5 / x - r * (1.0 / 12 - r * (1.0 / 120 - r / 252)) - shift;
}

/// The x at which the normal distribution reaches `p`. Newton's method on the logarithm converges from any start.
double normal_quantile(double p) {
  if (p > 0.5) return -normal_quantile(1 - p);
  if (p == 0.5) return 0;
  if (!(p > 0)) return p == 0 ? -INFINITY : NAN;
  double x = -std::sqrt(-2 * std::log(p));
  for (int i = 0; i < 8; ++i) {
    const double reached = 0.5 * std::erfc(-x / std::numbers::sqrt2);
    const double density = std::exp(-x * x / 2) * std::numbers::inv_sqrtpi / std::numbers::sqrt2;
    x -= std::log(reached / p) * reached / density;
  }
  return x;
}

double inverse_erf(double y) { return normal_quantile((y + 1) / 2) / std::numbers::sqrt2; }

/// Series and continued fractions stop when a term is this small, or after this many.
constexpr double kNegligible = 1e-15;
constexpr int kMostTerms = 100'000;

/// 1 / (first + a(1) / (b(1) + a(2) / (b(2) + ...))), by Lentz's method. `term(n)` gives a(n) and b(n).
template <class Term>
double continued_fraction(double first, Term term) {
  const auto nonzero = [](double value) { return std::abs(value) < 1e-300 ? 1e-300 : value; };
  double value = nonzero(first), ahead = value, behind = 0;
  for (int n = 1; n < kMostTerms; ++n) {
    const auto [a, b] = term(n);
    behind = 1 / nonzero(b + a * behind);
    ahead = nonzero(b + a / ahead);
    value *= ahead * behind;
    if (!(std::abs(ahead * behind - 1) > kNegligible)) break;
  }
  return 1 / value;
}

template <bool Upper>
double incomplete_gamma(double a, double x) {
  if (x == 0 && !Upper) return 0;
  if (!(a > 0 && x >= 0)) return NAN;
  if (std::isinf(a) && !(Upper && std::isinf(x))) return Upper ? 1 : 0;
  if (std::isinf(x)) return Upper ? 0 : 1;
  const double scale = std::exp(a * std::log(x) - x - log_gamma(a));
  if (x > a + 1) {
    const double tail =
        scale * continued_fraction(x + 1 - a, [&](double n) { return std::pair(n * (a - n), x + 1 - a + 2 * n); });
    return Upper ? tail : 1 - tail;
  }
  double total = 1 / a, term = total;
  for (int n = 1; n < kMostTerms && term > kNegligible * total; ++n) total += term *= x / (a + n);
  return Upper ? 1 - scale * total : scale * total;
}

double incomplete_beta(double a, double b, double x) {
  if (a <= 0 || b <= 0 || !(x >= 0 && x <= 1)) return NAN;
  if (x == 0 || x == 1) return x;
  // The fraction converges quickly on one side of the mean.
  const bool mirrored = x > (a + 1) / (a + b + 2);
  if (mirrored) {
    std::swap(a, b);
    x = 1 - x;
  }
  const double scale = std::exp(a * std::log(x) + b * std::log1p(-x) + log_gamma(a + b) - log_gamma(a) - log_gamma(b));
  const double value =
      scale / a * continued_fraction(1, [&](int n) {
        const double m = std::floor(n / 2.0);
        return std::pair((n % 2 == 0 ? m * (b - m) : -(a + m) * (a + b + m)) * x / ((a + n - 1) * (a + n)), 1.0);
      });
  return mirrored ? 1 - value : value;
}

/// The first terms of the sum, and the Euler-Maclaurin formula for the rest.
double hurwitz_zeta(double s, double q) {
  if (!(s > 1)) return s == 1 ? INFINITY : NAN;
  if (q == INFINITY) return 0;
  if (q <= 0 && q == std::floor(q)) return std::floor(s / 2) == s / 2 ? INFINITY : NAN;
  if (!(q > -kMostTerms)) return NAN;
  double total = 0;
  for (int n = 0; n < 60 || q < 60; ++n, ++q) total += std::pow(q, -s);
  if (std::isinf(s)) return total;
  const double r = 1 / (q * q);
  const double correction = s / q * (1.0 / 12 - (s + 1) * (s + 2) * r * (1.0 / 720 - (s + 3) * (s + 4) * r / 30240));
  return total + std::pow(q, -s) * (q / (s - 1) + 0.5 + correction);
}

double polygamma(double n, double x) {
  if (n < 0 || n != std::floor(n)) return NAN;
  return n == 0 ? digamma(x)
                : (std::isfinite(n) && std::fmod(n, 2) == 0 ? -1 : 1) * std::tgamma(n + 1) * hurwitz_zeta(n + 1, x);
}

/// The modified Bessel function of the first kind, times exp(-|x|).
template <int Order>
double scaled_bessel(double x) {
  const double size = std::abs(x);
  const bool large = size > 20;
  double term = large ? 1 / std::sqrt(2 * std::numbers::pi * size) : std::exp(-size) * (Order == 0 ? 1 : size / 2);
  double total = term;
  for (int n = 1; std::abs(term) > kNegligible * total; ++n) {
    total += term *=
        large ? ((2.0 * n - 1) * (2.0 * n - 1) - 4 * Order) / (8 * n * size) : size * size / (4 * n * (n + Order));
  }
  return Order == 1 && x < 0 ? -total : total;
}

template <int Order>
double bessel(double x) {
  return scaled_bessel<Order>(x) * std::exp(std::abs(x));
}

double next_float(double from, double toward) {
  return std::nextafterf(static_cast<float>(from), static_cast<float>(toward));
}

double next_double(double from, double toward) { return std::nextafter(from, toward); }

double common_divisor(double a, double b) {
  while (b != 0 && std::isfinite(a + b)) a = std::exchange(b, std::fmod(a, b));
  return std::abs(a);
}

}  // namespace

Tensor special_function(std::string_view name, const Tensors& operands) {
  static constexpr std::pair<std::string_view, Tensor (*)(std::string_view, const Tensors&)> kFunctions[] = {
      {"BesselI0", on_host<bessel<0>>},
      {"BesselI0e", on_host<scaled_bessel<0>>},
      {"BesselI1", on_host<bessel<1>>},
      {"BesselI1e", on_host<scaled_bessel<1>>},
      {"Betainc", on_host<incomplete_beta>},
      {"Digamma", on_host<digamma>},
      {"Erfinv", on_host<inverse_erf>},
      {"Gcd", on_host<common_divisor>},
      {"Igamma", on_host<incomplete_gamma<false>>},
      {"Igammac", on_host<incomplete_gamma<true>>},
      {"Lgamma", on_host<log_gamma>},
      {"Ndtri", on_host<normal_quantile>},
      {"NextAfter", on_host<next_float>},
      {"Polygamma", on_host<polygamma>},
      {"Zeta", on_host<hurwitz_zeta>},
  };
  if (name == "NextAfter" && operands.at(0).dtype() == DType::Float64) return on_host<next_double>(name, operands);
  for (const auto& [known, function] : kFunctions) {
    if (known == name) return function(name, operands);
  }
  fail("there is no special function named {}", name);
}

}  // namespace weft
