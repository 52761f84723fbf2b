// A step's fused region, through which every kernel stores its result.
#pragma once

#include "backend/webgpu/wgsl/shader.h"

namespace weft::webgpu {

/// Declares `fn finish(i: u32, anchor: $V)`, which runs the region on the `width` elements from element i and stores
/// them. It sets `$T` to the anchor's type, and `$V` to `width` of those.
void add_finish(Shader& shader, int width);

/// Dispatches a thread for every `width` elements of the step. `body` returns the anchor's, from `i`.
void map_elements(Shader& shader, int width, std::string_view body);

}  // namespace weft::webgpu
