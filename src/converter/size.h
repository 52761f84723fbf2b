// A model is traced several times, with other values for its free sizes. A size that differs between the traces
// becomes arithmetic on the shapes of tensors.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "weft/shape.h"

namespace weft::converter {

/// A number in each trace.
class Size {
 public:
  Size(std::int64_t value = 0) : values_(value) {}
  static Size of_each(const Ints& values);

  bool is_fixed() const { return values_.size() == 1; }
  /// 1 if it is fixed.
  std::size_t count() const { return values_.size(); }
  std::int64_t operator[](std::size_t trace) const { return values_[is_fixed() ? 0 : trace]; }
  std::int64_t least() const { return *std::min_element(values_.begin(), values_.end()); }
  std::int64_t most() const { return *std::max_element(values_.begin(), values_.end()); }
  bool operator==(const Size&) const = default;

 private:
  Ints values_;
};

using Sizes = std::vector<Size>;

Size operator+(const Size& a, const Size& b);
Size operator-(const Size& a, const Size& b);
Size operator*(const Size& a, const Size& b);
/// Rounds down.
Size operator/(const Size& a, const Size& b);
Size larger(const Size& a, const Size& b);
Size product(std::span<const Size> sizes);

Sizes sizes_of(const Ints& values);
/// With -1 for those that are not fixed.
Shape declared_shape(const Sizes& sizes);
/// Absent if one is not fixed.
std::optional<Shape> fixed_shape(const Sizes& sizes);

/// floor((scale * (a `op` b) * c + offset) / divisor), where a, b and c are known sizes, and the last two may be
/// missing.
struct SizeFormula {
  std::vector<std::size_t> terms;
  /// The TensorFlow op.
  const char* op = "Mul";
  std::int64_t scale = 1;
  std::int64_t offset = 0;
  std::int64_t divisor = 1;
};

/// The simplest formula that gives `size` in every trace.
std::optional<SizeFormula> find_formula(const Size& size, const Sizes& known);

}  // namespace weft::converter
