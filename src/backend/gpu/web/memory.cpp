#include "backend/gpu/web/memory.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "core/rounding.h"
#include "core/value_on_device.h"

namespace weft::gpu {

BufferPool::~BufferPool() { destroy_spares(); }

BufferId BufferPool::take(Extent extent) {
  for (std::vector<BufferId>& spares = spares_[extent]; !spares.empty();) {
    const BufferId buffer = spares.back();
    spares.pop_back();
    spare_bytes_ -= extent.bytes();
    if (!device_.is_lost(buffer)) return buffer;
  }
  device_.create_buffer(next_id_, extent);
  return next_id_++;
}

void BufferPool::give_back(BufferId buffer, Extent extent) {
  constexpr std::size_t kMostSpareBytes = std::size_t{256} << 20;
  if (spare_bytes_ > kMostSpareBytes) destroy_spares();
  spares_[extent].push_back(buffer);
  spare_bytes_ += extent.bytes();
}

void BufferPool::destroy_spares() {
  for (const auto& [extent, spares] : spares_) {
    for (const BufferId buffer : spares) device_.destroy_buffer(buffer);
  }
  spares_.clear();
  spare_bytes_ = 0;
}

GpuMemory::GpuMemory(std::shared_ptr<BufferPool> pool, Extent extent)
    : pool_(std::move(pool)), extent_(extent), bytes_(extent.bytes()), id_(pool_->take(extent)) {}

GpuMemory::GpuMemory(const std::shared_ptr<BufferPool>& pool, std::size_t bytes, bool holds_bools)
    : GpuMemory(pool, pool->device().extent_for(bytes)) {
  bytes_ = bytes;
  holds_bools_ = holds_bools;
}

GpuMemory::~GpuMemory() { pool_->give_back(id_, extent_); }

void GpuMemory::download(void* host, std::size_t bytes) const {
  std::vector<std::uint32_t> words = std::exchange(arrived_, {});
  if (words.empty()) {
    if (holds_bools_) words.resize(bytes);
    if (!pool_->device().read(id_, holds_bools_ ? words.data() : host, bytes_)) throw ValueOnDevice{shared_from_this()};
  } else if (!holds_bools_) {
    std::memcpy(host, words.data(), bytes);
  }
  if (holds_bools_) std::copy(words.begin(), words.end(), static_cast<std::uint8_t*>(host));
}

void* GpuMemory::make_room_for_arrival() const {
  arrived_.resize(bytes_ / kWordBytes);
  return arrived_.data();
}

BufferPtr device_buffer(const std::shared_ptr<BufferPool>& pool, std::int64_t elements, DType dtype) {
  const auto count = static_cast<std::size_t>(elements);
  return Buffer::on_device(std::make_shared<GpuMemory>(pool, count * kWordBytes, dtype == DType::Bool),
                           count * element_bytes(dtype));
}

void copy_as_words(const Buffer& buffer, DType dtype, std::uint32_t* words) {
  if (dtype == DType::Bool) {
    std::copy_n(buffer.data<std::uint8_t>(), buffer.bytes(), words);
  } else {
    std::memcpy(words, buffer.data(), buffer.bytes());
  }
}

BufferId upload(const std::shared_ptr<BufferPool>& pool, const Buffer& buffer, DType dtype) {
  const auto known = std::dynamic_pointer_cast<GpuMemory>(buffer.device());
  if (known != nullptr && !pool->device().is_lost(known->id())) return known->id();
  const bool bools = dtype == DType::Bool;
  const auto memory = std::make_shared<GpuMemory>(
      pool, bools ? buffer.bytes() * kWordBytes : round_up(buffer.bytes(), kWordBytes), bools);
  std::vector<std::uint32_t> words(bools ? buffer.bytes() : 0);
  if (bools) copy_as_words(buffer, dtype, words.data());
  pool->device().write(memory->id(), bools ? words.data() : buffer.read_once().data, memory->bytes());
  buffer.set_device(memory);
  return memory->id();
}

}  // namespace weft::gpu
