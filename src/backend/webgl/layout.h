// Where a value's elements lie in its texture.
#pragma once

#include "backend/webgl/device.h"

namespace weft::webgl {

/// Four elements make a texel. Blocks of texels are dealt to the layers in turn, and fill each layer row by row.
///
/// A fragment writes the same place of each layer. So a product whose fragments take eight rows has eight layers. Every
/// other value is plain, with one layer, and so is every value that enters or leaves a plan.
struct TextureLayout {
  TextureLayout(std::int64_t texels_in_a_layer, int layer_count, std::int64_t texels_in_a_block);
  static TextureLayout plain(std::int64_t elements);

  std::int64_t texels;
  int layers;
  std::int64_t block;
  /// The width is 2 to this power, which makes an address a shift and a mask.
  int shift = 1;

  std::uint32_t width() const { return 1U << shift; }
  std::uint32_t height() const;
  /// The size of a texture that holds the value, which is never higher than wide.
  Extent extent() const;
};

}  // namespace weft::webgl
