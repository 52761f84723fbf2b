// What the engine knows of each dtype. Both are switches, so that the compiler reports a dtype without a row.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "weft/dtype.h"

namespace weft {

struct DTypeTraits {
  std::string_view name;
  std::size_t bytes;
  bool has_gradient = false;
};

constexpr DTypeTraits traits_of(DType dtype) {
  // clang-format off
  switch (dtype) {
    case DType::Float32: return {"float32", 4, true};
    case DType::Int32: return {"int32", 4};
    case DType::Bool: return {"bool", 1};
    case DType::Complex64: return {"complex64", 8, true};
    case DType::String: return {"string", sizeof(std::string)};
  }
  // clang-format on
  __builtin_unreachable();
}

inline constexpr DType kDTypes[] = {DType::Float32, DType::Int32, DType::Bool, DType::Complex64, DType::String};

/// A bool is one byte, 0 or 1.
constexpr std::size_t element_bytes(DType dtype) { return traits_of(dtype).bytes; }

[[noreturn]] void throw_no_arithmetic(DType dtype);

/// Calls `visit` with a value of the C++ type that kernels compute `dtype` in. Throws for one that they do not.
template <class Bool = bool, class Visit>
auto with_element_type(DType dtype, const Visit& visit) {
  // clang-format off
  switch (dtype) {
    case DType::Float32: return visit(float{});
    case DType::Int32: return visit(std::int32_t{});
    case DType::Bool: return visit(Bool{});
    case DType::Complex64: case DType::String: break;
  }
  // clang-format on
  throw_no_arithmetic(dtype);
}

}  // namespace weft
