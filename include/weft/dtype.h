#pragma once

#include <complex>
#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>

namespace weft {

enum class DType : std::uint8_t { Float32, Int32, Bool, Complex64, String };

/// TF.js's name for the type, such as "float32".
std::string_view to_string(DType dtype);
/// The inverse of `to_string`. Throws on any other name.
DType parse_dtype(std::string_view name);

/// The C++ types that a tensor stores.
template <class T>
concept Element = std::same_as<T, float> || std::same_as<T, std::int32_t> || std::same_as<T, bool> ||
    std::same_as<T, std::complex<float>> || std::same_as<T, std::string>;

template <Element T>
inline constexpr DType dtype_of = std::same_as<T, float>          ? DType::Float32
                                  : std::same_as<T, std::int32_t> ? DType::Int32
                                  : std::same_as<T, bool>         ? DType::Bool
                                  : std::same_as<T, std::string>  ? DType::String
                                                                  : DType::Complex64;

}  // namespace weft
