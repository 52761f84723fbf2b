#include "backend/webgpu/memory.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "backend/webgpu/program.h"
#include "core/rounding.h"
#include "core/value_on_device.h"

namespace weft::webgpu {
namespace {

constexpr std::size_t kMostSpareBytes = std::size_t{256} << 20;
constexpr std::size_t kSmallestCapacity = 256;

}  // namespace

BufferPool::~BufferPool() { destroy_spares(); }

// Eight sizes between one power of two and the next.
std::size_t BufferPool::capacity_for(std::size_t bytes) const {
  const std::size_t unit = std::max(std::bit_floor(bytes) / 8, kSmallestCapacity);
  return std::min(std::max((bytes + unit - 1) / unit * unit, unit), static_cast<std::size_t>(limits_.buffer_bytes));
}

BufferId BufferPool::take(std::size_t bytes) {
  const std::size_t capacity = capacity_for(bytes);
  std::vector<BufferId>& spares = spares_[capacity];
  if (spares.empty()) {
    device_.create_buffer(next_id_, capacity);
    return next_id_++;
  }
  const BufferId buffer = spares.back();
  spares.pop_back();
  spare_bytes_ -= capacity;
  return buffer;
}

void BufferPool::give_back(BufferId buffer, std::size_t bytes) {
  if (spare_bytes_ > kMostSpareBytes) destroy_spares();
  spares_[capacity_for(bytes)].push_back(buffer);
  spare_bytes_ += capacity_for(bytes);
}

void BufferPool::destroy_spares() {
  for (const auto& [capacity, spares] : spares_) {
    for (const BufferId buffer : spares) device_.destroy_buffer(buffer);
  }
  spares_.clear();
  spare_bytes_ = 0;
}

GpuMemory::GpuMemory(std::shared_ptr<BufferPool> pool, std::size_t bytes, bool holds_bools)
    : pool_(std::move(pool)), bytes_(bytes), holds_bools_(holds_bools), id_(pool_->take(bytes)) {}

GpuMemory::~GpuMemory() { pool_->give_back(id_, bytes_); }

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

std::shared_ptr<GpuMemory> gpu_memory_of(const Buffer& buffer) {
  return std::dynamic_pointer_cast<GpuMemory>(buffer.device());
}

void copy_as_words(const Buffer& buffer, DType dtype, std::uint32_t* words) {
  if (dtype == DType::Bool) {
    std::copy_n(buffer.data<std::uint8_t>(), buffer.bytes(), words);
  } else {
    std::memcpy(words, buffer.data(), buffer.bytes());
  }
}

BufferId upload(const std::shared_ptr<BufferPool>& pool, const Buffer& buffer, DType dtype) {
  if (const std::shared_ptr<GpuMemory> known = gpu_memory_of(buffer)) return known->id();
  const bool bools = dtype == DType::Bool;
  const auto memory = std::make_shared<GpuMemory>(
      pool, bools ? buffer.bytes() * kWordBytes : round_up(buffer.bytes(), kWordBytes), bools);
  std::vector<std::uint32_t> words(bools ? buffer.bytes() : 0);
  if (bools) copy_as_words(buffer, dtype, words.data());
  pool->device().write(memory->id(), bools ? words.data() : buffer.read_once().data, memory->bytes());
  buffer.set_device(memory);
  return memory->id();
}

}  // namespace weft::webgpu
