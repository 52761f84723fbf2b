#include "converter/size.h"

#include <cmath>
#include <numeric>

namespace weft::converter {
namespace {

Size in_each_trace(const Size& a, const Size& b, std::int64_t (*op)(std::int64_t, std::int64_t)) {
  Ints values;
  for (std::size_t i = 0; i < std::max(a.count(), b.count()); ++i) values.push_back(op(a[i], b[i]));
  return Size::of_each(values);
}

/// The traces in which `term` is least and largest.
std::pair<std::size_t, std::size_t> extreme_traces(const Size& term) {
  std::size_t low = 0, high = 0;
  for (std::size_t i = 1; i < term.count(); ++i) {
    if (term[i] < term[low]) low = i;
    if (term[i] > term[high]) high = i;
  }
  return {low, high};
}

/// Completes a formula in which nothing is rounded.
bool fit_line(const Size& size, const Size& term, SizeFormula& formula) {
  if (term.is_fixed() || term.most() > INT32_MAX) return false;
  const auto [low, high] = extreme_traces(term);
  const std::int64_t rise = size[high] - size[low], run = term[high] - term[low], common = std::gcd(rise, run);
  formula.scale = rise / common;
  formula.divisor = run / common;
  const Size offset = size * formula.divisor - term * formula.scale;
  formula.offset = offset[0];
  return offset.is_fixed();
}

/// The same with rounding, as for a strided slice. The traces must leave no doubt about the offset.
bool fit_floor(const Size& size, const Size& term, SizeFormula& formula) {
  constexpr std::int64_t kLargestDivisor = 8;
  const auto [low, high] = extreme_traces(term);
  const double slope = static_cast<double>(size[high] - size[low]) / static_cast<double>(term[high] - term[low]);
  for (formula.divisor = 2; formula.divisor <= kLargestDivisor; ++formula.divisor) {
    formula.scale = std::llround(slope * static_cast<double>(formula.divisor));
    const Size rest = size * formula.divisor - term * formula.scale;
    formula.offset = rest.most();
    if (formula.scale != 0 && rest.most() - rest.least() == formula.divisor - 1) return true;
  }
  return false;
}

bool fit_pair(const Size& size, const Size& a, const Size& b, SizeFormula& formula) {
  const bool divides = b.least() > 0 && a / b * b == a;
  const std::pair<const char*, Size> terms[] = {
      {"Mul", a * b}, {"AddV2", a + b}, {"Sub", a - b}, {"FloorDiv", divides ? a / b : 0}};
  for (const auto& [op, term] : terms) {
    formula.op = op;
    if (fit_line(size, term, formula)) return true;
  }
  return false;
}

}  // namespace

Size Size::of_each(const Ints& values) {
  Size size(values[0]);
  if (values != Ints::filled(values.size(), values[0])) size.values_ = values;
  return size;
}

Size operator+(const Size& a, const Size& b) {
  return in_each_trace(a, b, [](std::int64_t x, std::int64_t y) { return x + y; });
}
Size operator-(const Size& a, const Size& b) {
  return in_each_trace(a, b, [](std::int64_t x, std::int64_t y) { return x - y; });
}
Size operator*(const Size& a, const Size& b) {
  return in_each_trace(a, b, [](std::int64_t x, std::int64_t y) { return x * y; });
}
Size operator/(const Size& a, const Size& b) {
  return in_each_trace(a, b, [](std::int64_t x, std::int64_t y) { return x / y - (x % y < 0 ? 1 : 0); });
}
Size larger(const Size& a, const Size& b) {
  return in_each_trace(a, b, [](std::int64_t x, std::int64_t y) { return std::max(x, y); });
}

Size product(std::span<const Size> sizes) {
  return std::accumulate(sizes.begin(), sizes.end(), Size(1), std::multiplies<>());
}

Sizes sizes_of(const Ints& values) { return {values.begin(), values.end()}; }

Shape declared_shape(const Sizes& sizes) {
  Shape shape;
  for (const Size& size : sizes) shape.push_back(size.is_fixed() ? size[0] : -1);
  return shape;
}

std::optional<Shape> fixed_shape(const Sizes& sizes) {
  Shape shape;
  for (const Size& size : sizes) {
    if (!size.is_fixed()) return std::nullopt;
    shape.push_back(size[0]);
  }
  return shape;
}

std::optional<SizeFormula> find_formula(const Size& size, const Sizes& known) {
  for (std::size_t a = 0; a < known.size(); ++a) {
    if (SizeFormula formula{{a}}; fit_line(size, known[a], formula) && formula.divisor == 1) return formula;
  }
  for (const auto fit : {fit_line, fit_floor}) {
    for (std::size_t a = 0; a < known.size(); ++a) {
      if (SizeFormula formula{{a}}; fit(size, known[a], formula)) return formula;
    }
  }
  for (std::size_t a = 0; a < known.size(); ++a) {
    for (std::size_t b = 0; b < known.size(); ++b) {
      if (SizeFormula formula{{a, b}}; fit_pair(size, known[a], known[b], formula)) return formula;
    }
  }
  for (std::size_t a = 0; a < known.size(); ++a) {
    for (std::size_t b = a; b < known.size(); ++b) {
      const Size pair = known[a] * known[b];
      for (std::size_t c = b; c < known.size() && pair.most() <= size.most(); ++c) {
        if (SizeFormula formula{{a, b, c}}; fit_line(size, pair * known[c], formula)) return formula;
      }
    }
  }
  return std::nullopt;
}

}  // namespace weft::converter
