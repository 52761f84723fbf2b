#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <iterator>
#include <string>
#include <vector>

namespace weft {

/// A short list of integers: axes, strides, offsets. A single integer converts to a list of one.
class Ints {
 public:
  using value_type = std::int64_t;
  using iterator = std::int64_t*;
  using const_iterator = const std::int64_t*;

  Ints() = default;
  Ints(std::initializer_list<std::int64_t> values) : Ints(values.begin(), values.end()) {}
  template <std::integral T>
  Ints(T value) {
    push_back(static_cast<std::int64_t>(value));
  }
  template <std::integral T>
  Ints(const std::vector<T>& values) : Ints(values.begin(), values.end()) {}
  template <std::input_iterator It>
  Ints(It first, It last) {
    for (; first != last; ++first) push_back(static_cast<std::int64_t>(*first));
  }
  static Ints filled(std::size_t count, std::int64_t value);
  /// 0, 1, ... count - 1.
  static Ints sequence(std::size_t count);

  std::size_t size() const { return spilled_.empty() ? count_ : spilled_.size(); }
  bool empty() const { return size() == 0; }
  std::int64_t* begin() { return spilled_.empty() ? inline_ : spilled_.data(); }
  const std::int64_t* begin() const { return spilled_.empty() ? inline_ : spilled_.data(); }
  std::int64_t* end() { return begin() + size(); }
  const std::int64_t* end() const { return begin() + size(); }
  std::int64_t& operator[](std::size_t index) { return begin()[index]; }
  std::int64_t operator[](std::size_t index) const { return begin()[index]; }
  std::int64_t& back() { return end()[-1]; }
  std::int64_t back() const { return end()[-1]; }
  bool contains(std::int64_t value) const { return std::find(begin(), end(), value) != end(); }

  void push_back(std::int64_t value) {
    if (spilled_.empty() && count_ < kInline) {
      inline_[count_++] = value;
    } else {
      spill(value);
    }
  }
  void insert(std::size_t index, std::int64_t value);
  void erase(std::size_t index);

  bool operator==(const Ints& other) const { return std::equal(begin(), end(), other.begin(), other.end()); }

 private:
  static constexpr std::size_t kInline = 6;
  void spill(std::int64_t value);

  std::int64_t inline_[kInline] = {};
  std::size_t count_ = 0;
  std::vector<std::int64_t> spilled_;  // Holds the whole list once it outgrows `inline_`.
};

/// The size of each axis. Where a shape describes a model's input, -1 stands for any size.
class Shape : public Ints {
 public:
  Shape() = default;
  Shape(std::initializer_list<std::int64_t> dims) : Ints(dims) {}
  Shape(const Ints& dims) : Ints(dims) {}
  template <std::integral T>
  Shape(const std::vector<T>& dims) : Ints(dims) {}
  template <std::input_iterator It>
  Shape(It first, It last) : Ints(first, last) {}

  int rank() const { return static_cast<int>(size()); }
  /// A negative axis counts from the end. Throws if there is no such axis.
  std::int64_t dim(int axis) const;
  /// The product of all sizes. Throws if one is negative or the product overflows.
  std::int64_t elements() const;
  /// Axes `from` up to, but without, `to`. These three throw if there are no such axes.
  Shape slice(int from, int to) const;
  Shape drop_first(int count) const { return slice(count, rank()); }
  Shape drop_last(int count) const { return slice(0, rank() - count); }
  Shape append(const Ints& dims) const;
  /// A copy with one size replaced. A negative axis counts from the end.
  Shape with(int axis, std::int64_t dim) const;
};

/// Such as "[2,3]".
std::string to_string(const Ints& values);
std::ostream& operator<<(std::ostream& out, const Ints& values);

}  // namespace weft
