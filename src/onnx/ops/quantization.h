// Linear quantization: a real value is `(code - zero_point) * scale`.
#pragma once

#include <cstdint>

#include "onnx/format/data_type.h"
#include "weft/tensor.h"

namespace weft::onnx {

struct LinearQuantization {
  /// One value; or one for each position along `axis`; or, with a block size, the tensor's shape with `axis` in blocks.
  Tensor scale;
  /// Of the same shape. It is zero if left out.
  Tensor zero_point = {};
  std::int64_t axis = 1;
  std::int64_t block_size = 0;
};

/// Rounds halves to even, and saturates at the ends of `type`.
Tensor quantize_linear(const Tensor& x, const LinearQuantization& form, DataType type);
/// The same, to the 8 or 16 bits of the zero point's own type, and to uint8 if there is none.
Tensor quantize_linear(const Tensor& x, const LinearQuantization& form);
Tensor dequantize_linear(const Tensor& codes, const LinearQuantization& form);

/// The codes and the zero point are uint8.
struct DynamicCodes {
  Tensor codes;
  Tensor scale;
  Tensor zero_point;
};

/// With the scale that just covers the values of `x`, and zero.
DynamicCodes quantize_dynamically(const Tensor& x);

/// `(a - a_zero) (b - b_zero)` in int32, exactly, for 8-bit codes. A zero point may be
/// left out, and a vector has one for each row of `a` or column of `b`.
Tensor matmul_of_codes(const Tensor& a, const Tensor& b, const Tensor& a_zero, const Tensor& b_zero);
/// A scale or zero point of the left operand, shaped to broadcast against it and against the product.
Tensor for_each_row(const Tensor& parameter);

}  // namespace weft::onnx
