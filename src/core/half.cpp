#include "core/half.h"

#include <bit>
#include <cmath>
#include <cstring>

namespace weft {
namespace {

// The compiler's own vectors: every target has four lanes, and the loop is bound by memory.
using HalfLanes = std::uint16_t __attribute__((vector_size(8)));
using IntLanes = std::int32_t __attribute__((vector_size(16)));
using FloatLanes = float __attribute__((vector_size(16)));

constexpr std::int32_t kExponentGap = (127 - 15) << 23;

IntLanes widen_lanes(HalfLanes halves) {
  const IntLanes bits = __builtin_convertvector(halves, IntLanes);
  const IntLanes magnitude = bits & 0x7FFF;
  // Infinity and NaN have the largest exponent in both formats, which takes the gap a second time.
  const IntLanes normal = (magnitude << 13) + kExponentGap + ((magnitude >= 0x7C00) & kExponentGap);
  const IntLanes small = reinterpret_cast<IntLanes>(__builtin_convertvector(magnitude, FloatLanes) * 0x1p-24f);
  const IntLanes is_small = magnitude < 0x0400;
  return (small & is_small) | (normal & ~is_small) | ((bits >= 0x8000) & INT32_MIN);
}

}  // namespace

std::uint16_t to_half(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  const std::uint32_t sign = (bits >> 16) & 0x8000;
  const std::uint32_t magnitude = bits & 0x7FFFFFFF;
  if (std::isnan(value)) return sign | 0x7E00;
  if (std::abs(value) >= 65520.0f) return sign | 0x7C00;
  if (std::abs(value) < 0x1p-14f) return sign | static_cast<std::uint32_t>(std::nearbyint(std::abs(value) * 0x1p24f));
  const std::uint32_t odd = (magnitude >> 13) & 1;
  return sign | ((magnitude - kExponentGap + 0xFFF + odd) >> 13);
}

void widen_halves(const void* halves, std::size_t count, float* out) {
  const auto convert = [&](std::size_t first, std::size_t lanes) {
    HalfLanes in = {};
    std::memcpy(&in, static_cast<const char*>(halves) + 2 * first, 2 * lanes);
    const IntLanes wide = widen_lanes(in);
    std::memcpy(out + first, &wide, 4 * lanes);
  };
  std::size_t done = 0;
  for (; done + 4 <= count; done += 4) convert(done, 4);
  if (done < count) convert(done, count - done);
}

}  // namespace weft
