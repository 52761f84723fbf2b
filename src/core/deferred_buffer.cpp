#include "core/deferred_buffer.h"

#include <cstring>

#include "core/block_cache.h"

namespace weft {
namespace {

/// To its buffer this is a device, from which the bytes are fetched when they are first read.
struct DeferredBytes final : DeviceMemory {
  DeferredBytes(std::function<BufferPtr()> function, int steps) : make(std::move(function)), cost(steps) {}
  void download(void* host, std::size_t bytes) const override { std::memcpy(host, make()->data(), bytes); }

  std::function<BufferPtr()> make;
  int cost;
};

std::shared_ptr<DeferredBytes> as_deferred(const Buffer& buffer) {
  return buffer.on_host() ? nullptr : std::dynamic_pointer_cast<DeferredBytes>(buffer.device());
}

}  // namespace

BufferPtr defer_buffer(std::size_t bytes, std::function<BufferPtr()> make, int cost) {
  return Buffer::on_device(std::make_shared<DeferredBytes>(std::move(make), cost), bytes);
}

int deferred_cost(const Buffer& buffer) {
  const std::shared_ptr<DeferredBytes> deferred = as_deferred(buffer);
  return deferred != nullptr ? deferred->cost : 0;
}

BufferPtr transient_bytes(const BufferPtr& buffer) {
  const std::shared_ptr<DeferredBytes> deferred = as_deferred(*buffer);
  if (deferred == nullptr) return buffer;
  BufferPtr made = deferred->make();
  if (made->bytes() < kLargeBlock) return made;
  // Kept for reuse, the largest filters would stay in memory several times over beside the packed model.
  Buffer* const bytes = made.get();
  return {bytes, [made = std::move(made)](Buffer*) mutable {
            made = nullptr;
            trim_block_cache();
          }};
}

}  // namespace weft
