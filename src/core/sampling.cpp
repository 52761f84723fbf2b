#include "core/sampling.h"

#include <cmath>
#include <numbers>

namespace weft {

namespace {

template <class Real>
ResizeTap tap_in(const ResizeAttrs& attrs, std::int64_t position, std::int64_t input_size, std::int64_t output_size) {
  const std::int64_t corner = attrs.align_corners && output_size > 1 ? 1 : 0;
  const Real scale = static_cast<Real>(input_size - corner) / static_cast<Real>(output_size - corner);
  const Real centre = attrs.half_pixel_centers ? 0.5F : 0.0F;
  const Real source = scale * (static_cast<Real>(position) + centre);
  const auto inside = [&](double at) {
    return std::clamp<std::int64_t>(static_cast<std::int64_t>(at), 0, input_size - 1);
  };
  if (attrs.mode == ResizeMode::Nearest) {
    const std::int64_t nearest = inside(std::floor(attrs.align_corners ? source + 0.5 : source));
    return {nearest, nearest, 0};
  }
  const Real at = source - centre;
  const std::int64_t low = inside(std::floor(at));
  const std::int64_t high = inside(std::ceil(at));
  return {low, high, low == high ? 0.0f : static_cast<float>(at - static_cast<Real>(low))};
}

}  // namespace

ResizeTap resize_tap(const ResizeAttrs& attrs, std::int64_t position, std::int64_t input_size,
                     std::int64_t output_size) {
  return (attrs.float32_positions ? tap_in<float> : tap_in<double>)(attrs, position, input_size, output_size);
}

float random_value(Distribution distribution, const std::uint32_t* key, std::uint32_t index) {
  constexpr float kUnit = 1.0f / (1 << 24);
  const auto uniform = [&](std::uint32_t draw) {
    return static_cast<float>(random_bits(key, index, draw) >> 8) * kUnit;
  };
  if (distribution == Distribution::Uniform) return uniform(0);
  for (std::uint32_t draw = 0;; draw += 2) {
    const float radius = std::sqrt(-2 * std::log(uniform(draw) + kUnit));
    const float value = radius * std::cos(2 * std::numbers::pi_v<float> * uniform(draw + 1));
    if (distribution == Distribution::Normal || std::abs(value) <= 2) return value;
  }
}

}  // namespace weft
