// Buffers on the device, and the way to and from them.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "backend/webgpu/device.h"
#include "core/buffer.h"
#include "weft/dtype.h"

namespace weft::webgpu {

/// Hands the same few buffers out again and again, which lets the device keep its bind groups. A buffer may come back
/// as soon as its last use is submitted, since commands take effect in order.
class BufferPool {
 public:
  explicit BufferPool(Device& device) : device_(device), limits_(device.limits()) {}
  BufferPool(const BufferPool&) = delete;
  BufferPool& operator=(const BufferPool&) = delete;
  ~BufferPool();

  Device& device() const { return device_; }
  const DeviceLimits& limits() const { return limits_; }
  BufferId take(std::size_t bytes);
  void give_back(BufferId buffer, std::size_t bytes);

 private:
  std::size_t capacity_for(std::size_t bytes) const;
  void destroy_spares();

  Device& device_;
  DeviceLimits limits_;
  std::map<std::size_t, std::vector<BufferId>> spares_;
  std::size_t spare_bytes_ = 0;
  BufferId next_id_ = 1;
};

class GpuMemory final : public DeviceMemory, public std::enable_shared_from_this<GpuMemory> {
 public:
  GpuMemory(std::shared_ptr<BufferPool> pool, std::size_t bytes, bool holds_bools = false);
  GpuMemory(const GpuMemory&) = delete;
  GpuMemory& operator=(const GpuMemory&) = delete;
  ~GpuMemory() override;

  BufferId id() const { return id_; }
  std::size_t bytes() const { return bytes_; }
  /// Throws `ValueOnDevice` if the bytes are to be awaited.
  void download(void* host, std::size_t bytes) const override;
  /// Where to put the bytes that have been awaited. The next download takes them.
  void* make_room_for_arrival() const;
  bool has_arrived() const { return !arrived_.empty(); }

 private:
  std::shared_ptr<BufferPool> pool_;
  std::size_t bytes_;
  bool holds_bools_;
  BufferId id_;
  mutable std::vector<std::uint32_t> arrived_;
};

/// Null unless the buffer has a copy on a WebGPU device.
std::shared_ptr<GpuMemory> gpu_memory_of(const Buffer& buffer);
/// The buffer's copy on the device, which is made the first time.
BufferId upload(const std::shared_ptr<BufferPool>& pool, const Buffer& buffer, DType dtype);
/// Writes a buffer's elements as words.
void copy_as_words(const Buffer& buffer, DType dtype, std::uint32_t* words);

}  // namespace weft::webgpu
