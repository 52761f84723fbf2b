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

/// Of a real dtype, unchanged.
const Tensor& as_real(const Check& check, const Tensor& x);
/// A float or an integer. A bool becomes int32.
Tensor as_number(const Check& check, const Tensor& x);
/// float64 stays, and all else becomes float32.
Tensor as_float(const Check& check, const Tensor& x);
/// Both in float64 if either is, and otherwise in float32.
std::pair<Tensor, Tensor> as_floats(const Check& check, const Tensor& a, const Tensor& b);
/// For the ops that compute in nothing else.
Tensor as_float32(const Check& check, const Tensor& x);
/// Any integers as int32. Values that int32 cannot hold saturate, so that they stay out of range and do not wrap into
/// it.
Tensor as_indices(const Check& check, std::string_view name, const Tensor& x);
void require_integers(const Check& check, std::string_view name, const Tensor& x);
/// A tensor of one element as a scalar of `dtype`, or zero if it is left out.
Tensor as_scalar(const Check& check, std::string_view name, const Tensor& value, DType dtype);

DType common_dtype(const Check& check, DType a, DType b);
/// Both in their common dtype. A C++ number counts only as an integer or a float, and takes the other operand's width.
/// The shapes must broadcast.
std::pair<Tensor, Tensor> promote(const Check& check, const Tensor& a, const Tensor& b);

/// Ascending and distinct. No axes stand for all.
Ints resolve_axes(const Check& check, const Ints& axes, int rank);
/// `count` positive values, from as many or from one.
Ints per_axis(const Check& check, std::string_view name, const Ints& values, int count);

std::int64_t checked_sum(const Check& check, std::int64_t a, std::int64_t b);
std::int64_t checked_product(const Check& check, std::int64_t a, std::int64_t b);
std::int32_t checked_int32(const Check& check, std::int64_t value);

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
