// What each elementwise op does to one element.
#pragma once

#include "core/primitive.h"

namespace weft::reference {

/// For the native types and the wide ones. A wide result is still to be cast to the op's dtype.
template <class T>
T unary(const UnaryAttrs& attrs, T x);
/// `dtype` is the op's own, whose width bounds the count of a shift.
template <class T>
T binary(BinaryOp op, T a, T b, DType dtype = dtype_of<T>);

template <class T>
bool compare(CompareOp op, T a, T b) {
  // clang-format off
  switch (op) {
    case CompareOp::Equal: return a == b;
    case CompareOp::NotEqual: return a != b;
    case CompareOp::Less: return a < b;
    case CompareOp::LessEqual: return a <= b;
    case CompareOp::Greater: return a > b;
    case CompareOp::GreaterEqual: break;
  }
  // clang-format on
  return a >= b;
}

}  // namespace weft::reference
