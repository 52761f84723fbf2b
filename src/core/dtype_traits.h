// What the engine knows of each dtype. Both are switches, so that the compiler reports a dtype without a row.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "weft/dtype.h"

namespace weft {

enum class NumberKind : std::uint8_t { Bool, Unsigned, Signed, Floating, Complex, Text };

struct DTypeTraits {
  std::string_view name;
  std::size_t bytes;
  NumberKind kind;
};

constexpr DTypeTraits traits_of(DType dtype) {
  using enum NumberKind;
  // clang-format off
  switch (dtype) {
    case DType::Float32: return {"float32", 4, Floating};
    case DType::Int32: return {"int32", 4, Signed};
    case DType::Bool: return {"bool", 1, Bool};
    case DType::Complex64: return {"complex64", 8, Complex};
    case DType::String: return {"string", sizeof(std::string), Text};
    case DType::Float64: return {"float64", 8, Floating};
    case DType::Float16: return {"float16", 2, Floating};
    case DType::BFloat16: return {"bfloat16", 2, Floating};
    case DType::Int8: return {"int8", 1, Signed};
    case DType::Int16: return {"int16", 2, Signed};
    case DType::Int64: return {"int64", 8, Signed};
    case DType::UInt8: return {"uint8", 1, Unsigned};
    case DType::UInt16: return {"uint16", 2, Unsigned};
    case DType::UInt32: return {"uint32", 4, Unsigned};
    case DType::UInt64: return {"uint64", 8, Unsigned};
  }
  // clang-format on
  __builtin_unreachable();
}

inline constexpr DType kDTypes[] = {DType::Float32, DType::Int32,   DType::Bool,     DType::Complex64, DType::String,
                                    DType::Float64, DType::Float16, DType::BFloat16, DType::Int8,      DType::Int16,
                                    DType::Int64,   DType::UInt8,   DType::UInt16,   DType::UInt32,    DType::UInt64};

/// The types that every back end has kernels of its own for.
constexpr bool is_native(DType dtype) {
  return dtype == DType::Float32 || dtype == DType::Int32 || dtype == DType::Bool;
}
/// The types that TF.js lacks. A device is never given them, and the CPU computes in them with plain scalar code.
constexpr bool is_extended(DType dtype) { return !is_native(dtype) && traits_of(dtype).kind < NumberKind::Complex; }

/// A bool is one byte, 0 or 1.
constexpr std::size_t element_bytes(DType dtype) { return traits_of(dtype).bytes; }

[[noreturn]] void throw_no_arithmetic(DType dtype);

/// Calls `visit` with a value of the C++ type of a native dtype. Throws for any other.
template <class Bool = bool, class Visit>
auto with_element_type(DType dtype, const Visit& visit) {
  // clang-format off
  switch (dtype) {
    case DType::Float32: return visit(float{});
    case DType::Int32: return visit(std::int32_t{});
    case DType::Bool: return visit(Bool{});
    case DType::Complex64: case DType::String: case DType::Float64: case DType::Float16: case DType::BFloat16:
    case DType::Int8: case DType::Int16: case DType::Int64: case DType::UInt8: case DType::UInt16: case DType::UInt32:
    case DType::UInt64: break;
  }
  // clang-format on
  throw_no_arithmetic(dtype);
}

}  // namespace weft
