// What the back end needs of WebGL 2. A buffer is a 2D array texture of RGBA32UI, which keeps every bit of any dtype.
#pragma once

#include <span>
#include <string_view>

#include "backend/gpu/web/device.h"

namespace weft::webgl {

using namespace gpu;  // NOLINT(google-build-using-namespace): this back end is built of that layer's parts.

using ShaderId = std::uint32_t;

/// The defaults are the least that the back end counts on.
struct DeviceLimits {
  int texture_size = 4096;  ///< A power of two.
  int texture_units = 8;
  int targets = 4;  ///< The render targets of one draw: 4 or 8.
};

class Device : public WebDevice {
 public:
  explicit Device(const DeviceLimits& context = {}) : limits(context) {}

  const DeviceLimits limits;

  Extent extent_for(std::size_t bytes) const final;
  /// A fragment shader. It has `uniform uvec4 numbers[]` and, if it reads any, `uniform usampler2DArray textures[]`.
  virtual void create_shader(ShaderId shader, std::string_view source) = 0;
  virtual void destroy_shader(ShaderId shader) = 0;
  /// Submits draws, which `words` holds one after another. Each is its shader, width and height, and then three lists,
  /// each after its length: a buffer and a layer for each target, the textures, where 0 is none, and the numbers.
  virtual void draw(std::span<const std::uint32_t> words) = 0;
};

}  // namespace weft::webgl
