// What each elementwise op does to one element.
#pragma once

#include <cstdint>

#include "core/primitive.h"

namespace weft::reference {

float unary(const UnaryAttrs& attrs, float x);
std::int32_t unary(const UnaryAttrs& attrs, std::int32_t x);
bool unary(const UnaryAttrs& attrs, bool x);

float binary(BinaryOp op, float a, float b);
std::int32_t binary(BinaryOp op, std::int32_t a, std::int32_t b);
bool binary(BinaryOp op, bool a, bool b);

/// A double holds every float32, int32 and bool exactly.
bool compare(CompareOp op, double a, double b);

/// Truncates and saturates; NaN gives 0.
std::int32_t to_int32(double x);

}  // namespace weft::reference
