// Elements of any real dtype, read and written through one of three wide types.
#pragma once

#include <concepts>

#include "core/dtype_traits.h"

namespace weft {

template <class T>
concept Wide = std::same_as<T, std::int64_t> || std::same_as<T, std::uint64_t> || std::same_as<T, double>;

/// Calls `visit` with a value of the wide type that holds every value of `dtype`.
template <class Visit>
auto with_wide_type(DType dtype, const Visit& visit) {
  if (dtype == DType::UInt64) return visit(std::uint64_t{});
  return traits_of(dtype).kind == NumberKind::Floating ? visit(double{}) : visit(std::int64_t{});
}

/// Casts elements, which need not be aligned.
///
/// - To a float, a value is rounded to the nearest. To bool, it gives whether it is not zero.
/// - Between integers, the low bits are kept.
/// - A float is truncated to an integer, and NaN gives 0. It saturates at the ends of int32, or of int64 for the types
///   that int32 cannot hold, and then the low bits are kept: -1 becomes 255 as a uint8, as in C and NumPy.
void cast_numbers(const void* from, DType from_type, void* to, DType to_type, std::int64_t count);

/// Element `index`, cast to `T`.
template <Wide T>
T number_at(const void* elements, DType dtype, std::int64_t index) {
  T value;
  cast_numbers(static_cast<const char*>(elements) + index * element_bytes(dtype), dtype, &value, dtype_of<T>, 1);
  return value;
}

template <Wide T>
void set_number(void* elements, DType dtype, std::int64_t index, T value) {
  cast_numbers(&value, dtype_of<T>, static_cast<char*>(elements) + index * element_bytes(dtype), dtype, 1);
}

/// For an integer or bool dtype.
std::int64_t lowest_of(DType dtype);
std::uint64_t highest_of(DType dtype);

/// Whether an integer or bool dtype has exactly this value.
bool holds(DType dtype, std::int64_t value);
bool holds(DType dtype, std::uint64_t value);
bool holds(DType dtype, double value);

/// Whether both are integers, or both floats, and `to` has every value of `from`. Any type has those of bool.
bool is_widening(DType from, DType to);

}  // namespace weft
