#pragma once

#include "backend/webgl/draw_list.h"

namespace weft::webgl {

/// A plan's own textures. Values whose lifetimes do not overlap share one.
struct TextureSlots {
  static constexpr int kNone = -1;

  /// Each value's position in `extents`. Leaves and outputs have none, as their textures change from run to run.
  std::vector<int> of_value;
  std::vector<Extent> extents;
};

TextureSlots assign_textures(const DrawList& list);

}  // namespace weft::webgl
