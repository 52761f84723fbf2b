#include "weft/shape.h"

#include <charconv>
#include <ostream>

#include "core/check.h"

namespace weft {

Ints Ints::filled(std::size_t count, std::int64_t value) {
  Ints result;
  for (std::size_t i = 0; i < count; ++i) result.push_back(value);
  return result;
}

Ints Ints::sequence(std::size_t count) {
  Ints result;
  for (std::size_t i = 0; i < count; ++i) result.push_back(static_cast<std::int64_t>(i));
  return result;
}

void Ints::spill(std::int64_t value) {
  if (spilled_.empty()) {
    spilled_.assign(inline_, inline_ + count_);
    count_ = 0;
  }
  spilled_.push_back(value);
}

void Ints::insert(std::size_t index, std::int64_t value) {
  push_back(value);
  std::rotate(begin() + index, end() - 1, end());
}

void Ints::erase(std::size_t index) {
  std::copy(begin() + index + 1, end(), begin() + index);
  if (spilled_.empty()) {
    --count_;
  } else {
    spilled_.pop_back();
  }
}

std::int64_t Shape::dim(int axis) const {
  if (axis < -rank() || axis >= rank()) fail("shape {} has no axis {}", *this, axis);
  return (*this)[axis < 0 ? axis + rank() : axis];
}

std::int64_t Shape::elements() const {
  // Zeros are left out of the check, so that strides and the products of some axes cannot overflow either.
  std::int64_t product = 1;
  bool is_empty = false;
  for (const std::int64_t dim : *this) {
    if (dim < 0) fail("shape {} has a negative size", *this);
    is_empty = is_empty || dim == 0;
    if (dim > 0 && __builtin_mul_overflow(product, dim, &product)) fail("shape {} is too large", *this);
  }
  return is_empty ? 0 : product;
}

Shape Shape::slice(int from, int to) const {
  if (from < 0 || from > to || to > rank()) fail("shape {} has no axes from {} up to {}", *this, from, to);
  return {begin() + from, begin() + to};
}

Shape Shape::append(const Ints& dims) const {
  Shape result = *this;
  for (const std::int64_t dim : dims) result.push_back(dim);
  return result;
}

Shape Shape::with(int axis, std::int64_t size) const {
  dim(axis);
  Shape result = *this;
  result[axis < 0 ? axis + rank() : axis] = size;
  return result;
}

std::string to_string(const Ints& values) {
  std::string text = "[";
  for (const std::int64_t value : values) {
    if (text.size() > 1) text += ',';
    char digits[24];
    text.append(digits, std::to_chars(digits, std::end(digits), value).ptr - digits);
  }
  return std::move(text += ']');
}

std::ostream& operator<<(std::ostream& out, const Ints& values) { return out << to_string(values); }

}  // namespace weft
