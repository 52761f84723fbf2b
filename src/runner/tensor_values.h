// What the ops and the inputs of every format need to do with tensors.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <string_view>
#include <vector>

#include "core/check.h"
#include "weft/tensor.h"

namespace weft::runner {

/// These read the values. While tracing, that throws `TraceError` if the values depend on an input.
Ints integers_of(const Tensor& x);
std::vector<double> reals_of(const Tensor& x);

/// Returns `x` with a check attached: computing it fails with `message` unless all of `condition` is true. If the
/// condition is already on the host, this throws at once.
Tensor checked(const Tensor& x, const Tensor& condition, std::string_view message);
/// Throws if `count` elements of `bytes_each` are more than `limits()` allows a tensor.
void require_room(std::int64_t count, std::int64_t bytes_each);
/// Lets plans fold and pack a stored value.
void mark_as_weight(const Tensor& value);

/// Graphs hold the 16-bit floats as float32, for which every back end has fast kernels.
constexpr DType held_dtype(DType dtype) {
  return dtype == DType::Float16 || dtype == DType::BFloat16 ? DType::Float32 : dtype;
}
/// A float32 tensor with the nearest values of a 16-bit float, with ties to even. For other dtypes, `x` itself.
Tensor rounded_to(const Tensor& x, DType dtype);

/// As `reshape`, but where both shapes have no elements, the -1 is found from the sizes that are not 0. TensorFlow and
/// ONNX Runtime both do so, which lets a graph split an empty KV cache into heads.
Tensor reshape_allowing_empty(const Tensor& x, Shape shape);

/// In the pattern, -1 stands for any size, and nothing for any shape.
bool fits(const Shape& shape, const std::optional<Shape>& pattern);
/// Whether an input of dtype `wanted` may be given as `given`: any integer for an integer, and for a float either
/// float32 or one that loses nothing.
bool can_feed(DType given, DType wanted);
/// What `can_feed` allows, as the graph holds it. An integer that does not fit is an error, which names the input.
Tensor fed_as(const Tensor& x, DType dtype, std::string_view name);

/// The length of a range, in the arithmetic of `T`. It is 0 if the step leads away from the limit.
template <class T>
std::int64_t range_length(T start, T limit, T delta) {
  if (delta == 0) fail("the step of a range must not be 0");
  if (delta > 0 ? start >= limit : start <= limit) return 0;
  double length = 0;
  if constexpr (std::is_integral_v<T>) {
    const auto distance = [](T a, T b) {
      return static_cast<std::uint64_t>(std::max(a, b)) - static_cast<std::uint64_t>(std::min(a, b));
    };
    const std::uint64_t whole_steps = (distance(start, limit) - 1) / distance(delta, 0);
    length = static_cast<double>(whole_steps) + 1;
  } else {
    length = std::ceil(std::abs((limit - start) / delta));
  }
  if (!(length <= INT32_MAX)) fail("cannot count from {} to {} by {}", start, limit, delta);
  require_room(static_cast<std::int64_t>(length), sizeof(T));
  return static_cast<std::int64_t>(length);
}

/// Calls `visit` with a float, a double or an int64, whichever computes as `dtype` does.
template <class Visit>
auto with_arithmetic_of(DType dtype, const Visit& visit) {
  if (dtype == DType::Float64) return visit(double{});
  return is_floating(dtype) ? visit(float{}) : visit(std::int64_t{});
}

}  // namespace weft::runner
