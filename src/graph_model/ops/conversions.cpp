#include "graph_model/ops/conversions.h"

#include <cfloat>
#include <cmath>

#include "core/numbers.h"
#include "graph_model/ops/common.h"
#include "weft/ops/logic.h"
#include "weft/ops/math.h"

namespace weft::tf {
namespace {

/// Veltkamp's splitting, which rounds to `digits` bits. The product is exact, so fusing it with the sum changes
/// nothing.
Tensor leading_digits(const Tensor& x, int digits) {
  const Tensor spread = x * std::ldexp(1.0F, 24 - digits) + x;
  return (x - spread) + spread;
}

}  // namespace

Tensor in_declared_width(const Tensor& x, DataType type) {
  const DType dtype = dtype_for(type).value_or(x.dtype());
  const bool same_kind = (is_integer(dtype) && is_integer(x.dtype())) || (is_floating(dtype) && is_floating(x.dtype()));
  return same_kind ? cast(x, dtype) : x;
}

Tensor rounded_to(const Tensor& x, DataType type) {
  if (!is_short_float(type) || x.dtype() != DType::Float32) return x;
  const Tensor size = abs(x);
  if (type == DataType::Bfloat16) {
    // Scaling keeps the splitting within the normal numbers.
    const Tensor scale = where(size > 1.0F, 0x1p-32F, 0x1p32F);
    return where(logical_and(size >= FLT_MIN, size < INFINITY), leading_digits(x * scale, 8) / scale, x);
  }
  constexpr float kLeastNormal = 0x1p-14F, kLeastStep = 0x1p-24F, kLeastOverflow = 65520;
  const Tensor finite = where(size < kLeastNormal, round(x / kLeastStep) * kLeastStep, leading_digits(x, 11));
  return where(size >= kLeastOverflow, where(x < 0.0F, -INFINITY, INFINITY), finite);
}

bool stands_in_for(DType held, DType declared) {
  return held == DType::Int32 && is_integer(declared) && element_bytes(declared) < 4;
}

bool can_feed(DType given, DType wanted) {
  if (is_integer(given) && is_integer(wanted)) return true;
  return given == wanted || (is_floating(given) && is_floating(wanted) && is_widening(given, wanted));
}

Tensor fed_as(const Tensor& x, DataType type, std::string_view name) {
  const DType dtype = dtype_for(type).value_or(x.dtype());
  if (stands_in_for(x.dtype(), dtype)) return x;
  const bool has_same_bits = x.dtype() == DType::Int32 && dtype == DType::UInt32;
  if (!is_integer(dtype) || !is_integer(x.dtype()) || is_widening(x.dtype(), dtype) || has_same_bits) {
    return rounded_to(in_declared_width(x, type), type);
  }
  const auto low = static_cast<double>(lowest_of(dtype)), high = static_cast<double>(highest_of(dtype));
  const Tensor fits = equal(clip_by_value(x, low, high), x);
  return cast(checked(x, fits, fmt::format("input '{}' holds a value that does not fit {}", name, dtype)), dtype);
}

Ints integers_of(const Tensor& x) {
  if (x.dtype() == DType::Int32) return {x.data<std::int32_t>().begin(), x.data<std::int32_t>().end()};
  const Tensor wide = cast(x, DType::Int64);
  return {wide.data<std::int64_t>().begin(), wide.data<std::int64_t>().end()};
}

}  // namespace weft::tf
