#include "core/buffer.h"

#include <cstring>
#include <mutex>

#include "core/block_cache.h"
#include "core/text_budget.h"

namespace weft {
namespace {

std::atomic<std::uint64_t> next_buffer_id = 1;
std::atomic<std::int64_t> live_buffers = 0;
std::atomic<std::int64_t> live_buffer_bytes = 0;
std::atomic<std::int64_t> peak_buffer_bytes = 0;
constinit std::mutex device_copy_mutex;

}  // namespace

Buffer::Buffer(Private, std::size_t bytes)
    : bytes_(bytes), id_(next_buffer_id.fetch_add(1, std::memory_order_relaxed)) {
  const auto size = static_cast<std::int64_t>(bytes);
  live_buffers.fetch_add(1, std::memory_order_relaxed);
  const std::int64_t total = live_buffer_bytes.fetch_add(size, std::memory_order_relaxed) + size;
  std::int64_t peak = peak_buffer_bytes.load(std::memory_order_relaxed);
  while (total > peak && !peak_buffer_bytes.compare_exchange_weak(peak, total, std::memory_order_relaxed)) {
  }
}

Buffer::~Buffer() {
  if (owns_block_) return_block(host_.load(std::memory_order_relaxed), bytes_ + kSlack);
  live_buffers.fetch_sub(1, std::memory_order_relaxed);
  live_buffer_bytes.fetch_sub(static_cast<std::int64_t>(bytes_), std::memory_order_relaxed);
}

BufferPtr Buffer::allocate(std::size_t bytes) {
  auto buffer = std::make_shared<Buffer>(Private{}, bytes);
  buffer->host_.store(bytes <= kSlack ? buffer->small_ : take_block(bytes + kSlack), std::memory_order_relaxed);
  buffer->owns_block_ = bytes > kSlack;
  return buffer;
}

BufferPtr Buffer::copy_of(const void* data, std::size_t bytes) {
  BufferPtr buffer = allocate(bytes);
  if (bytes > 0) std::memcpy(buffer->data(), data, bytes);
  return buffer;
}

BufferPtr Buffer::of_strings(std::vector<std::string> strings) {
  if (strings.empty()) return allocate(0);
  TextBudget budget;
  for (const std::string& text : strings) budget.spend(text.size());
  const auto owner = std::make_shared<std::vector<std::string>>(std::move(strings));
  return borrow(owner->data(), owner->size() * sizeof(std::string), owner);
}

BufferPtr Buffer::borrow(const void* data, std::size_t bytes, std::shared_ptr<const void> owner) {
  if (bytes == 0) return allocate(0);
  auto buffer = std::make_shared<Buffer>(Private{}, bytes);
  buffer->host_.store(const_cast<void*>(data), std::memory_order_relaxed);
  buffer->owner_ = std::move(owner);
  return buffer;
}

BufferPtr Buffer::on_device(std::shared_ptr<DeviceMemory> memory, std::size_t bytes) {
  auto buffer = std::make_shared<Buffer>(Private{}, bytes);
  buffer->device_ = std::move(memory);
  return buffer;
}

void* Buffer::download() const {
  const std::shared_ptr<DeviceMemory> source = device();
  // Into memory of its own, so that no lock is held during the wait, and a failure changes nothing.
  BufferPtr copy = allocate(bytes_);
  source->download(copy->data(), bytes_);
  const std::lock_guard lock(device_copy_mutex);
  if (!on_host()) {
    host_.store(copy->data(), std::memory_order_release);
    owner_ = std::move(copy);
  }
  return host_.load(std::memory_order_relaxed);
}

std::shared_ptr<DeviceMemory> Buffer::device() const {
  const std::lock_guard lock(device_copy_mutex);
  return device_;
}

void Buffer::set_device(std::shared_ptr<DeviceMemory> memory) const {
  const std::lock_guard lock(device_copy_mutex);
  device_.swap(memory);
}

Buffer::Totals Buffer::totals() { return {live_buffers.load(), live_buffer_bytes.load(), peak_buffer_bytes.load()}; }

}  // namespace weft
