#pragma once

#include <complex>
#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>

namespace weft {

/// TF.js has only the first five.
enum class DType : std::uint8_t {
  Float32,
  Int32,
  Bool,
  Complex64,
  String,
  Float64,
  Float16,
  BFloat16,
  Int8,
  Int16,
  Int64,
  UInt8,
  UInt16,
  UInt32,
  UInt64,
};

/// Such as "float32".
std::string_view to_string(DType dtype);
/// The inverse of `to_string`. Throws on any other name.
DType parse_dtype(std::string_view name);

/// True for the signed and unsigned integers, and false for bool.
bool is_integer(DType dtype);
/// True for the real floating-point types of any width, and false for complex64.
bool is_floating(DType dtype);

/// The bits of the two 16-bit floats. To read their values, cast the tensor to float32.
enum class float16 : std::uint16_t {};
enum class bfloat16 : std::uint16_t {};

/// The dtype that stores a C++ type.
template <class T>
struct DTypeOf {};

#define WEFT_STORES(name, ...)                  \
  template <>                                   \
  struct DTypeOf<__VA_ARGS__> {                 \
    static constexpr DType value = DType::name; \
  };
WEFT_STORES(Float32, float)
WEFT_STORES(Int32, std::int32_t)
WEFT_STORES(Bool, bool)
WEFT_STORES(Complex64, std::complex<float>)
WEFT_STORES(String, std::string)
WEFT_STORES(Float64, double)
WEFT_STORES(Float16, float16)
WEFT_STORES(BFloat16, bfloat16)
WEFT_STORES(Int8, std::int8_t)
WEFT_STORES(Int16, std::int16_t)
WEFT_STORES(Int64, std::int64_t)
WEFT_STORES(UInt8, std::uint8_t)
WEFT_STORES(UInt16, std::uint16_t)
WEFT_STORES(UInt32, std::uint32_t)
WEFT_STORES(UInt64, std::uint64_t)
#undef WEFT_STORES

/// The C++ types that a tensor stores.
template <class T>
concept Element = requires {
  DTypeOf<T>::value;
};

template <Element T>
inline constexpr DType dtype_of = DTypeOf<T>::value;

}  // namespace weft
