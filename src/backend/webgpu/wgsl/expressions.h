// Elementwise primitives and index arithmetic as WGSL expressions.
#pragma once

#include <span>
#include <string>

#include "core/primitive.h"

namespace weft::webgpu {

/// `operands` are names, and `operand_type` is the type of the last.
std::string elementwise_expression(const Operation& op, DType operand_type, std::span<const std::string> operands);
std::string binary_expression(BinaryOp op, DType dtype, const std::string& a, const std::string& b);

/// A walk over an array, with every pair of axes merged that can be.
struct Walk {
  Walk(const Shape& shape, const Ints& steps);
  /// The offset of the element that comes `index`-th, in row-major order.
  std::string offset(const std::string& index) const;

  Ints sizes;
  Ints strides;
};

}  // namespace weft::webgpu
