// The reference kernels, and the little that they share.
#pragma once

#include <span>

#include "core/numbers.h"
#include "core/primitive.h"

namespace weft::reference {

struct Call {
  const Operation& op;
  std::span<const ArrayView> inputs;
  void* output;

  template <class T>
  T* out() const {
    return static_cast<T*>(output);
  }
};

template <Wide T = double>
T number_at(const ArrayView& array, std::int64_t index) {
  return weft::number_at<T>(array.data, array.type->dtype, index);
}
/// Stores one element of the output, converted as Cast would.
template <Wide T>
void set_number(const Call& call, std::int64_t index, T value) {
  weft::set_number(call.output, call.op.dtype(), index, value);
}

/// Calls `visit` with a float or a double, for the primitives that take only those.
template <class Visit>
void with_float_type(DType dtype, const Visit& visit) {
  dtype == DType::Float64 ? visit(double{}) : visit(float{});
}

/// Walks a shape in row-major order, and keeps the offset of each position in a strided array.
class Cursor {
 public:
  Cursor(const Shape& shape, Ints strides, std::int64_t offset = 0)
      : shape_(shape), strides_(std::move(strides)), index_(Ints::filled(shape.size(), 0)), offset_(offset) {}
  /// Returns the offset of the current position, and advances.
  std::int64_t next();

 private:
  const Shape& shape_;
  Ints strides_;
  Ints index_;
  std::int64_t offset_;
};

/// A shape seen as [outer, length, inner] around one axis.
struct AxisSplit {
  AxisSplit(const Shape& shape, int axis)
      : outer(shape.slice(0, axis).elements()), length(shape[axis]), inner(shape.drop_first(axis + 1).elements()) {}
  std::int64_t outer, length, inner;
};

void iota(const Call& call);
void random(const Call& call);
void elementwise(const Call& call);

void strided_copy(const Call& call);
void pad(const Call& call);
void concat(const Call& call);
void gather(const Call& call);
void scatter(const Call& call);

void top_k(const Call& call);
void search_sorted(const Call& call);
void reduce(const Call& call);
void arg_reduce(const Call& call);
void scan(const Call& call);
void softmax(const Call& call);
void normalize(const Call& call);

void matmul(const Call& call);
void fft(const Call& call);
void convolution(const Call& call);
void pool(const Call& call);
void resize(const Call& call);

void dynamic_scale(const Call& call);
void quantize(const Call& call);
void dequantize(const Call& call);
void integer_matmul(const Call& call);

}  // namespace weft::reference
