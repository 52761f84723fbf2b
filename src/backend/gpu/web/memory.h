// Buffers on the device, with their uploads and downloads.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "backend/gpu/web/device.h"
#include "core/buffer.h"
#include "weft/dtype.h"

namespace weft::gpu {

/// Hands the same few buffers out again and again, which lets the device keep its bind groups and framebuffers. A
/// buffer may come back as soon as its last use is submitted, since commands take effect in order.
class BufferPool {
 public:
  explicit BufferPool(WebDevice& device) : device_(device) {}
  BufferPool(const BufferPool&) = delete;
  BufferPool& operator=(const BufferPool&) = delete;
  ~BufferPool();

  WebDevice& device() const { return device_; }
  BufferId take(Extent extent);
  void give_back(BufferId buffer, Extent extent);

 private:
  void destroy_spares();

  WebDevice& device_;
  std::map<Extent, std::vector<BufferId>> spares_;
  std::size_t spare_bytes_ = 0;
  BufferId next_id_ = 1;
};

class GpuMemory final : public DeviceMemory, public std::enable_shared_from_this<GpuMemory> {
 public:
  GpuMemory(const std::shared_ptr<BufferPool>& pool, std::size_t bytes, bool holds_bools = false);
  /// For a plan's intermediate values, which the host never reads.
  GpuMemory(std::shared_ptr<BufferPool> pool, Extent extent);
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
  Extent extent_;
  std::size_t bytes_;
  bool holds_bools_ = false;
  BufferId id_;
  mutable std::vector<std::uint32_t> arrived_;
};

/// A buffer for a result, which lies only on the device.
BufferPtr device_buffer(const std::shared_ptr<BufferPool>& pool, std::int64_t elements, DType dtype);
/// The buffer's copy on the device, which is made the first time, and again if the device has lost it.
BufferId upload(const std::shared_ptr<BufferPool>& pool, const Buffer& buffer, DType dtype);
/// Writes a buffer's elements as words.
void copy_as_words(const Buffer& buffer, DType dtype, std::uint32_t* words);

}  // namespace weft::gpu
