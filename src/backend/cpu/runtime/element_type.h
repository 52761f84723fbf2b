// Scalar helpers for kernels that are written once for float32, int32 and bool.
#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>

#include "core/dtype_traits.h"

namespace weft::cpu {

/// Integer arithmetic is done unsigned, where overflow wraps around and is not undefined.
template <class T>
using Wrapping = std::conditional_t<std::is_integral_v<T>, std::uint32_t, T>;

template <class T>
T wrapping_add(T a, T b) {
  return static_cast<T>(static_cast<Wrapping<T>>(a) + static_cast<Wrapping<T>>(b));
}
template <class T>
T wrapping_multiply(T a, T b) {
  return static_cast<T>(static_cast<Wrapping<T>>(a) * static_cast<Wrapping<T>>(b));
}

/// These two give NaN if either operand is NaN.
template <class T>
T larger_of(T a, T b) {
  return b > a || std::isnan(b) ? b : a;
}
template <class T>
T smaller_of(T a, T b) {
  return b < a || std::isnan(b) ? b : a;
}

}  // namespace weft::cpu
