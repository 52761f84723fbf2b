#include "backend/webgl/layout.h"

#include <algorithm>
#include <bit>

#include "core/rounding.h"

namespace weft::webgl {

TextureLayout::TextureLayout(std::int64_t texels_in_a_layer, int layer_count, std::int64_t texels_in_a_block)
    : texels(texels_in_a_layer), layers(layer_count), block(texels_in_a_block) {
  while (std::int64_t{1} << 2 * shift < texels) ++shift;
}

// One layer, with a block that is large enough for any value.
TextureLayout TextureLayout::plain(std::int64_t elements) { return {ceil_div(elements, 4), 1, INT32_MAX}; }

std::uint32_t TextureLayout::height() const { return static_cast<std::uint32_t>(ceil_div(texels, width())); }

// The height is rounded up to one of four between each power of two and the next, so that textures can be reused.
Extent TextureLayout::extent() const {
  const std::uint32_t unit = std::max(std::bit_floor(height()) / 4, 2U);
  return {width(), static_cast<std::uint32_t>(round_up(height(), unit)), static_cast<std::uint32_t>(layers)};
}

Extent Device::extent_for(std::size_t bytes) const {
  return TextureLayout::plain(static_cast<std::int64_t>(bytes / kWordBytes)).extent();
}

}  // namespace weft::webgl
