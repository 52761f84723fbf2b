#pragma once

#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "weft/dtype.h"
#include "weft/error.h"
#include "weft/shape.h"

namespace weft {

struct Node;

/// An immutable array. A `Tensor` is a cheap handle: copies share the value, and the last one frees it.
/// Ops check their arguments at once, but compute nothing until a value is read. Any thread may use any tensor.
class Tensor {
 public:
  /// No tensor: the value of an optional argument that is left out.
  Tensor() = default;
  /// A scalar: bool, float32 for a floating-point number, and for an integer int32, or 64 bits if it needs them.
  /// In an op with a tensor of another width it takes that tensor's type, so `x * 0.1` loses nothing if `x` is float64.
  template <class T>
  requires std::is_arithmetic_v<T> Tensor(T value) : Tensor(literal(static_cast<Widest<T>>(value))) {}

  Tensor(const Tensor& other) noexcept;
  Tensor(Tensor&& other) noexcept : node_(std::exchange(other.node_, nullptr)) {}
  Tensor& operator=(Tensor other) noexcept {
    std::swap(node_, other.node_);
    return *this;
  }
  ~Tensor() {
    if (node_ != nullptr) release();
  }

  bool defined() const { return node_ != nullptr; }
  const Shape& shape() const;
  DType dtype() const;
  int rank() const { return shape().rank(); }
  /// A negative axis counts from the end.
  std::int64_t dim(int axis) const { return shape().dim(axis); }
  /// The number of elements.
  std::int64_t size() const;

  /// The values in row-major order, valid while this tensor lives. `T` must match `dtype()`.
  template <Element T = float>
  std::span<const T> data() const {
    return {static_cast<const T*>(read(dtype_of<T>)), static_cast<std::size_t>(size())};
  }
  template <Element T = float>
  std::vector<T> to_vector() const {
    const std::span<const T> values = data<T>();
    return {values.begin(), values.end()};
  }
  /// The value of a tensor with one element. `T` must match `dtype()`.
  template <Element T = float>
  T item() const {
    require_one_element();
    return data<T>()[0];
  }

 private:
  friend struct Node;

  template <class T>
  using WidestInteger = std::conditional_t<std::is_signed_v<T>, std::int64_t, std::uint64_t>;
  template <class T>
  using Widest = std::conditional_t<std::same_as<T, bool>, bool,
                                    std::conditional_t<std::is_integral_v<T>, WidestInteger<T>, double>>;
  static Tensor literal(bool value);
  static Tensor literal(std::int64_t value);
  static Tensor literal(std::uint64_t value);
  static Tensor literal(double value);
  const void* read(DType expected) const;
  void require_one_element() const;
  void release() noexcept;

  Node* node_ = nullptr;
};

using Tensors = std::vector<Tensor>;

/// Copies `count` row-major elements of `dtype` (`std::string` objects for strings). One size in `shape` may be -1.
Tensor tensor(const void* elements, std::size_t count, DType dtype, const Shape& shape);

/// Copies row-major values. One size in `shape` may be -1, so the default makes a vector.
template <Element T>
Tensor tensor(std::span<const T> values, const Shape& shape = {-1}) {
  return tensor(values.data(), values.size(), dtype_of<T>, shape);
}
template <Element T>
Tensor tensor(std::span<T> values, const Shape& shape = {-1}) {
  return tensor(std::span<const T>(values), shape);
}
template <Element T>
Tensor tensor(const std::vector<T>& values, const Shape& shape = {-1}) {
  return tensor(std::span<const T>(values), shape);
}
template <Element T>
Tensor tensor(std::initializer_list<T> values, const Shape& shape = {-1}) {
  return tensor(std::span<const T>(values.begin(), values.size()), shape);
}
Tensor tensor(const std::vector<bool>& values, const Shape& shape = {-1});

/// The values, nested and aligned. Long axes are shortened to their first and last few entries.
std::string to_string(const Tensor& tensor);
std::ostream& operator<<(std::ostream& out, const Tensor& tensor);

}  // namespace weft
