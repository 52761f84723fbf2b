#include "core/numbers.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "core/half.h"

namespace weft {
namespace {

template <class Visit>
void with_stored_type(DType dtype, const Visit& visit) {
  // clang-format off
  switch (dtype) {
    case DType::Float32: return visit(float{});
    case DType::Int32: return visit(std::int32_t{});
    case DType::Bool: return visit(bool{});
    case DType::Float64: return visit(double{});
    case DType::Float16: return visit(float16{});
    case DType::BFloat16: return visit(bfloat16{});
    case DType::Int8: return visit(std::int8_t{});
    case DType::Int16: return visit(std::int16_t{});
    case DType::Int64: return visit(std::int64_t{});
    case DType::UInt8: return visit(std::uint8_t{});
    case DType::UInt16: return visit(std::uint16_t{});
    case DType::UInt32: return visit(std::uint32_t{});
    case DType::UInt64: return visit(std::uint64_t{});
    case DType::Complex64: case DType::String: break;
  }
  // clang-format on
  throw_no_arithmetic(dtype);
}

template <class Integer>
Integer saturate(double value) {
  using Limits = std::numeric_limits<Integer>;
  if (std::isnan(value)) return 0;
  if (value >= static_cast<double>(Limits::max())) return Limits::max();
  return value <= static_cast<double>(Limits::min()) ? Limits::min() : static_cast<Integer>(value);
}

bfloat16 to_bfloat16(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  return static_cast<bfloat16>(std::isnan(value) ? 0x7FC0 : (bits + 0x7FFF + (bits >> 16 & 1)) >> 16);
}

template <class To, class From>
To cast_number(From value) {
  if constexpr (std::same_as<From, float16>) {
    float wide = 0;
    widen_halves(&value, 1, &wide);
    return cast_number<To>(wide);
  } else if constexpr (std::same_as<From, bfloat16>) {
    return cast_number<To>(std::bit_cast<float>(std::uint32_t{static_cast<std::uint16_t>(value)} << 16));
  } else if constexpr (std::same_as<To, float16>) {
    return static_cast<float16>(to_half(static_cast<float>(value)));
  } else if constexpr (std::same_as<To, bfloat16>) {
    return to_bfloat16(static_cast<float>(value));
  } else if constexpr (!std::floating_point<From> || std::floating_point<To> || std::same_as<To, bool>) {
    return static_cast<To>(value);
  } else if constexpr (sizeof(To) < 4 || std::same_as<To, std::int32_t>) {
    return static_cast<To>(saturate<std::int32_t>(value));
  } else if constexpr (std::same_as<To, std::uint64_t>) {
    return value > 0 ? saturate<To>(value) : static_cast<To>(saturate<std::int64_t>(value));
  } else {
    return static_cast<To>(saturate<std::int64_t>(value));
  }
}

template <class From, class To>
void cast_each(const void* __restrict from, void* __restrict to, std::int64_t count) {
  for (std::int64_t i = 0; i < count; ++i) {
    From value;
    std::memcpy(&value, static_cast<const char*>(from) + i * sizeof value, sizeof value);
    const To result = cast_number<To>(value);
    std::memcpy(static_cast<char*>(to) + i * sizeof result, &result, sizeof result);
  }
}

/// Only these pairs have loops. Any other cast is two of them.
template <Wide Middle>
void cast_through(const void* from, DType from_type, void* to, DType to_type, std::int64_t count) {
  constexpr std::int64_t kBlock = 256;
  Middle block[kBlock];
  for (std::int64_t done = 0; done < count; done += kBlock) {
    const std::int64_t length = std::min(kBlock, count - done);
    with_stored_type(from_type, [&]<class T>(T) {
      if constexpr ((std::integral<T> == std::integral<Middle>)&&(std::same_as<T, std::uint64_t> ==
                                                                  std::same_as<Middle, std::uint64_t>)) {
        cast_each<T, Middle>(static_cast<const char*>(from) + done * sizeof(T), block, length);
      }
    });
    with_stored_type(
        to_type, [&]<class T>(T) { cast_each<Middle, T>(block, static_cast<char*>(to) + done * sizeof(T), length); });
  }
}

int value_bits(DType dtype) {
  const DTypeTraits traits = traits_of(dtype);
  return traits.kind == NumberKind::Bool ? 1 : static_cast<int>(8 * traits.bytes) - (traits.kind == NumberKind::Signed);
}

}  // namespace

void cast_numbers(const void* from, DType from_type, void* to, DType to_type, std::int64_t count) {
  if (count == 0) return;
  if (from_type == to_type) return void(std::memcpy(to, from, count * element_bytes(to_type)));
  // Casts to float32 are frequent, for pictures and weights, so they get loops of their own.
  if (to_type == DType::Float32) {
    if (from_type == DType::UInt8) return cast_each<std::uint8_t, float>(from, to, count);
    if (from_type == DType::Int8) return cast_each<std::int8_t, float>(from, to, count);
    if (from_type == DType::Float16) return widen_halves(from, count, static_cast<float*>(to));
  }
  with_wide_type(from_type, [&]<class Middle>(Middle) { cast_through<Middle>(from, from_type, to, to_type, count); });
}

std::int64_t lowest_of(DType dtype) {
  return traits_of(dtype).kind == NumberKind::Signed ? -1 - static_cast<std::int64_t>(highest_of(dtype)) : 0;
}

std::uint64_t highest_of(DType dtype) { return UINT64_MAX >> (64 - value_bits(dtype)); }

bool holds(DType dtype, std::int64_t value) {
  return value < 0 ? value >= lowest_of(dtype) : holds(dtype, static_cast<std::uint64_t>(value));
}

bool holds(DType dtype, std::uint64_t value) { return value <= highest_of(dtype); }

bool holds(DType dtype, double value) {
  return value == std::trunc(value) && value >= static_cast<double>(lowest_of(dtype)) &&
         value < std::ldexp(1.0, value_bits(dtype));
}

bool is_widening(DType from, DType to) {
  if (from == to || from == DType::Bool) return true;
  if (is_floating(from) && is_floating(to)) return element_bytes(to) > element_bytes(from);
  return is_integer(from) && is_integer(to) && lowest_of(to) <= lowest_of(from) && highest_of(to) >= highest_of(from);
}

}  // namespace weft
