#include "core/half.h"

#include <fp16.h>

#include <cstring>

namespace weft {

std::uint16_t to_half(float value) { return fp16_ieee_from_fp32_value(value); }

void widen_halves(const void* halves, std::size_t count, float* out) {
  for (std::size_t i = 0; i < count; ++i) {
    std::uint16_t half = 0;
    std::memcpy(&half, static_cast<const char*>(halves) + i * sizeof half, sizeof half);
    out[i] = fp16_ieee_to_fp32_value(half);
  }
}

}  // namespace weft
