// The formulas that every back end must share to give the same values.
#pragma once

#include <cstdint>

#include "core/primitive.h"

namespace weft {

/// An output position of Resize reads `(1 - weight) * x[low] + weight * x[high]` along one axis.
struct ResizeTap {
  std::int64_t low;
  std::int64_t high;
  float weight;
};

ResizeTap resize_tap(const ResizeAttrs& attrs, std::int64_t position, std::int64_t input_size,
                     std::int64_t output_size);

/// Mixes 32 bits, with multiplications and shifts that any vector unit or shader has.
constexpr std::uint32_t mix_bits(std::uint32_t x) {
  x = (x ^ (x >> 16)) * 0x7feb352dU;
  x = (x ^ (x >> 15)) * 0x846ca68bU;
  return x ^ (x >> 16);
}

/// The bits of element `index` under a key of four well-mixed words. `draw` counts an element's further needs.
constexpr std::uint32_t random_bits(const std::uint32_t* key, std::uint32_t index, std::uint32_t draw) {
  return mix_bits(mix_bits(mix_bits(index + key[0]) ^ key[1]) + key[2] + draw * 0x9e3779b9U) ^ key[3];
}

/// Element `index` of Random. Uniform is the top 24 bits of draw 0, and Normal is Box-Muller on draws 0 and 1.
/// TruncatedNormal takes further pairs of draws until one is in range.
float random_value(Distribution distribution, const std::uint32_t* key, std::uint32_t index);

}  // namespace weft
