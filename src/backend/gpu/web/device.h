// What WebGPU and WebGL have in common: JavaScript owns the device, so everything on it is named by a number.
#pragma once

#include <cstddef>
#include <cstdint>
#include <tuple>

namespace weft::gpu {

/// Never 0, and never reused.
using BufferId = std::uint32_t;

/// Every element takes a word on the device, even a bool.
inline constexpr std::size_t kWordBytes = 4;
/// Four words: a `vec4`, and a texel.
inline constexpr std::size_t kVectorBytes = 16;

/// The size of a buffer or a texture, in vectors.
struct Extent {
  std::uint32_t width;
  std::uint32_t height = 1;
  std::uint32_t layers = 1;

  std::size_t bytes() const { return kVectorBytes * width * height * layers; }
  bool operator==(const Extent&) const = default;
  bool operator<(const Extent& other) const {
    return std::tie(width, height, layers) < std::tie(other.width, other.height, other.layers);
  }
};

/// Commands take effect in order. Only `read` waits, and only it throws.
class WebDevice {
 public:
  virtual ~WebDevice() = default;

  /// Rounds up to one of a few sizes, so that buffers can be used again.
  virtual Extent extent_for(std::size_t bytes) const = 0;
  virtual void create_buffer(BufferId buffer, Extent extent) = 0;
  virtual void destroy_buffer(BufferId buffer) = 0;
  virtual void write(BufferId buffer, const void* data, std::size_t bytes) = 0;
  /// Gives false, and reads nothing, if JavaScript is to fetch the bytes asynchronously instead.
  virtual bool read(BufferId buffer, void* data, std::size_t bytes) = 0;
  /// Whether the device has started afresh since the buffer was made. Reading it then fails.
  virtual bool is_lost(BufferId) { return false; }
};

}  // namespace weft::gpu
