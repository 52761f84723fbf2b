// The elementwise primitives as expressions.
//
// Each language supplies the float functions under C's names (`expf`, `fmodf`, ...), and `times`, `divide`,
// `floor_divide`, `larger`, `smaller`, `clamped`, `sigmoid`, `gelu`, `compared`, `is_nan`, `to_int` and `from_bits`.
#pragma once

#include <span>
#include <string>

#include "core/primitive.h"

namespace weft::gpu {

/// `operands` are names, and `operand_type` is the type of the last.
std::string scalar_expression(const Operation& op, DType operand_type, std::span<const std::string> operands);
std::string binary_expression(BinaryOp op, DType dtype, const std::string& a, const std::string& b);
/// An expression of the variables `total` and `update`: an element's value after one update of a Scatter.
std::string scatter_expression(ScatterOp op, DType dtype);

/// The declarations of those functions of `library` that `source` needs. Each starts with its name, and calls only
/// those after it.
std::string functions_called_by(std::string_view source, std::span<const std::string_view> library);
/// The functions that are the same in every language: integer division, and random numbers.
std::span<const std::string_view> shared_functions();

}  // namespace weft::gpu
