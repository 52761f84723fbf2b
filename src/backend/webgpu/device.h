// What the back end needs of WebGPU.
#pragma once

#include <algorithm>
#include <bit>
#include <span>
#include <string_view>

#include "backend/gpu/web/device.h"
#include "core/rounding.h"

namespace weft::webgpu {

using namespace gpu;  // NOLINT(google-build-using-namespace): this back end is built of that layer's parts.

/// Names a plan's list of dispatches, which JavaScript keeps and submits as a whole.
using ProgramId = std::uint32_t;

/// The defaults are what every adapter has.
struct DeviceLimits {
  std::int64_t buffer_bytes = std::int64_t{128} << 20;
  int storage_buffers = 8;  ///< In one shader.
  bool float16 = false;     ///< Whether shaders may use it.
};

class Device : public WebDevice {
 public:
  explicit Device(const DeviceLimits& adapter = {}) : limits(adapter) {}

  const DeviceLimits limits;

  /// Eight sizes between one power of two and the next.
  Extent extent_for(std::size_t bytes) const final {
    const auto unit = static_cast<std::int64_t>(std::max<std::size_t>(std::bit_floor(bytes) / 8, 256));
    const std::int64_t rounded = std::max(round_up(static_cast<std::int64_t>(bytes), unit), unit);
    return {static_cast<std::uint32_t>(std::min(rounded, limits.buffer_bytes) / kVectorBytes)};
  }
  /// Copies the first `bytes` of `from` to `offset` in `to`.
  virtual void copy(BufferId from, BufferId to, std::size_t offset, std::size_t bytes) = 0;

  /// Appends a dispatch to a program. Binding i is the buffer in `slots[i]`. If `uniform_bytes` is not 0, the last
  /// binding is only that range of its buffer.
  virtual void add_dispatch(ProgramId program, std::string_view source, std::uint32_t groups_x, std::uint32_t groups_y,
                            std::span<const std::uint32_t> slots, std::size_t uniform_offset,
                            std::size_t uniform_bytes) = 0;
  /// Submits a program, with a buffer for each slot.
  virtual void run(ProgramId program, std::span<const BufferId> buffers) = 0;
  virtual void destroy_program(ProgramId program) = 0;
};

}  // namespace weft::webgpu
