// The checks and conversions that ops apply to their arguments.
#pragma once

#include <span>
#include <string_view>
#include <utility>

#include "core/check.h"
#include "engine/record.h"
#include "weft/tensor.h"

namespace weft {

void require_dtype(const Check& check, std::string_view name, const Tensor& x, DType dtype);
void require_rank(const Check& check, std::string_view name, const Tensor& x, int rank);
void require_min_rank(const Check& check, std::string_view name, const Tensor& x, int rank);
/// An int32 tensor of this rank.
void require_indices(const Check& check, std::string_view name, const Tensor& x, int rank);
void require_same_shape(const Check& check, const Tensor& a, const Tensor& b);
/// No size is negative.
void require_sizes(const Check& check, const Shape& shape);

/// float32, int32 or bool, unchanged.
const Tensor& as_real(const Check& check, const Tensor& x);
/// float32 or int32, which bool becomes.
Tensor as_number(const Check& check, const Tensor& x);
Tensor as_float(const Check& check, const Tensor& x);
/// A tensor of one element as a scalar of `dtype`, or zero if it is left out.
Tensor as_scalar(const Check& check, std::string_view name, const Tensor& value, DType dtype);

DType common_dtype(const Check& check, DType a, DType b);
/// Both in their common dtype. They must broadcast.
std::pair<Tensor, Tensor> promote(const Check& check, const Tensor& a, const Tensor& b);

/// Ascending and distinct. No axes stand for all.
Ints resolve_axes(const Check& check, const Ints& axes, int rank);
/// `count` positive values, from as many or from one.
Ints per_axis(const Check& check, std::string_view name, const Ints& values, int count);

std::int64_t checked_sum(const Check& check, std::int64_t a, std::int64_t b);
std::int64_t checked_product(const Check& check, std::int64_t a, std::int64_t b);
std::int32_t checked_int32(const Check& check, std::int64_t value);

/// The values of an int32 tensor if reading them costs nothing, and otherwise none.
std::span<const std::int32_t> known_values(const Tensor& x);
/// An int32 vector.
Tensor int_vector(const Check& check, const Ints& values);

/// A stored tensor whose element i is `element(i)`. Its size is checked before anything is allocated.
template <Element T, class Function>
Tensor generate(const Shape& shape, Function element) {
  const TensorType type{shape, dtype_of<T>};
  BufferPtr buffer = Buffer::allocate(type.bytes());
  T* values = buffer->data<T>();
  for (std::int64_t i = 0, count = type.elements(); i < count; ++i) values[i] = static_cast<T>(element(i));
  return from_buffer(type, std::move(buffer));
}

/// Throws if an array of this type would pass the limit on tensors.
inline void require_within_limit(const Shape& shape, DType dtype) {
  static_cast<void>(TensorType{shape, dtype}.bytes());
}

}  // namespace weft
