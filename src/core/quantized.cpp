#include "core/quantized.h"

#include <algorithm>

#include "core/half.h"
#include "core/rounding.h"

namespace weft {
namespace {

void widen_codes(const ArrayView& codes, int bits, std::int64_t count, float* out) {
  if (codes.type->dtype == DType::Float16) return widen_halves(codes.data, count, out);
  if (codes.type->dtype == DType::Int8) {
    std::copy_n(codes.as<std::int8_t>(), count, out);
    return;
  }
  (bits == 2 ? unpack_codes<2> : bits == 4 ? unpack_codes<4> : unpack_codes<8>)(codes.as<std::uint8_t>(), count, out);
}

}  // namespace

void dequantize(const BlockFormat& format, std::int64_t columns, std::int64_t count, const ArrayView& codes,
                const float* scales, std::span<const float> zero_points, float* out) {
  widen_codes(codes, format.bits, count, out);
  const std::int64_t across = ceil_div(columns, format.block_columns);
  for (std::int64_t row = 0; row * columns < count; ++row) {
    float* const values = out + row * columns;
    const std::int64_t length = std::min(columns, count - row * columns);
    std::int64_t block = row / format.block_rows * across;
    for (std::int64_t column = 0; column < length; ++block) {
      const float scale = scales[block], zero = zero_points[zero_points.size() == 1 ? 0 : block];
      for (const std::int64_t end = std::min(length, column + format.block_columns); column < end; ++column) {
        values[column] = (values[column] - zero) * scale;
      }
    }
  }
}

QuantizedMatrix QuantizedMatrix::of_halves(const Shape& shape, BufferPtr halves) {
  QuantizedMatrix matrix = of_bytes(shape, std::move(halves), 1, 0);
  matrix.format.bits = 16;
  matrix.code_type = DType::Float16;
  return matrix;
}

QuantizedMatrix QuantizedMatrix::of_bytes(const Shape& shape, BufferPtr bytes, float scale, float zero_point) {
  return {shape,     {8, shape[0], shape[1]}, DType::UInt8, std::move(bytes), Buffer::copy_of(&scale, sizeof scale),
          zero_point};
}

TensorType QuantizedMatrix::codes_type() const {
  return {shape.with(1, shape[1] * std::min(format.bits, 8) / 8), code_type};
}

TensorType QuantizedMatrix::scales_type() const {
  return {{ceil_div(shape[0], format.block_rows), ceil_div(shape[1], format.block_columns)}};
}

BufferPtr QuantizedSource::first(std::int64_t count) const {
  BufferPtr values = Buffer::allocate(count * sizeof(float));
  const TensorType type = matrix_.codes_type();
  dequantize(matrix_.format, matrix_.shape[1], count, {matrix_.codes->read_once().data, &type},
             matrix_.scales->read_once().as<float>(), {&matrix_.zero_point, 1}, values->data<float>());
  return values;
}

}  // namespace weft
