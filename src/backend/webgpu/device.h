// What the back end needs of WebGPU. JavaScript implements it, so everything is named by a number.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace weft::webgpu {

using BufferId = std::uint32_t;
using ProgramId = std::uint32_t;

/// The defaults are what every adapter has.
struct DeviceLimits {
  std::int64_t buffer_bytes = std::int64_t{128} << 20;
  int storage_buffers = 8;  ///< In one shader.
  bool float16 = false;     ///< Whether shaders may use it.
};

/// Commands take effect in order. Only `read` waits, and only it throws.
class Device {
 public:
  virtual ~Device() = default;
  virtual DeviceLimits limits() const = 0;

  virtual void create_buffer(BufferId buffer, std::size_t bytes) = 0;
  virtual void destroy_buffer(BufferId buffer) = 0;
  virtual void write(BufferId buffer, const void* data, std::size_t bytes) = 0;
  /// False if the caller would rather await the bytes.
  virtual bool read(BufferId buffer, void* data, std::size_t bytes) = 0;
  /// From the start of `from`.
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
