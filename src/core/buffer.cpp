#include "core/buffer.h"

#include <cstring>
#include <mutex>

#include "core/block_pool.h"
#include "core/text_budget.h"

namespace weft {
namespace {

std::atomic<std::uint64_t> next_buffer_id = 1;
std::atomic<std::int64_t> live_buffers = 0;
constinit std::mutex buffer_state_mutex;

/// A packed weight keeps its plain bytes too only once this many runs have read them, as that doubles its memory.
constexpr int kRunsThatKeepHostCopy = 3;
/// A larger temporary copy skips the pool, where copies of large filters would stay beside the packed model.
constexpr std::size_t kLargestReusedTransient = std::size_t{512} << 10;

}  // namespace

Buffer::Buffer(Private, std::size_t bytes)
    : bytes_(bytes), id_(next_buffer_id.fetch_add(1, std::memory_order_relaxed)) {
  live_buffers.fetch_add(1, std::memory_order_relaxed);
}

Buffer::~Buffer() {
  if (block_ != nullptr && (is_constant() || watched_.load(std::memory_order_relaxed))) block_->free_when_done();
  live_buffers.fetch_sub(1, std::memory_order_relaxed);
}

std::int64_t Buffer::live_count() { return live_buffers.load(); }

void Buffer::set_host(const void* data, std::shared_ptr<const void> owner) {
  host_ = {data, std::move(owner)};
  on_host_.store(true, std::memory_order_relaxed);
  if (bytes_ < kLargeBytes) pinned_.store(const_cast<void*>(data), std::memory_order_relaxed);
}

BufferPtr Buffer::allocate(std::size_t bytes) {
  auto buffer = std::make_shared<Buffer>(Private{}, bytes);
  if (bytes >= kLargeBytes) {
    const auto block = std::make_shared<Block>(bytes + kSlack, Block::Use::Tensor);
    buffer->block_ = block.get();
    buffer->set_host(block->data(), block);
    return buffer;
  }
  std::byte* start = buffer->inline_;
  if (bytes > kSlack) {
    buffer->heap_.reset(new std::byte[bytes + 2 * kSlack]);
    start = buffer->heap_.get() + kSlack - reinterpret_cast<std::uintptr_t>(buffer->heap_.get()) % kSlack;
  }
  buffer->set_host(start, nullptr);
  buffer->charge_ = {Account::Stored, bytes};
  return buffer;
}

BufferPtr Buffer::copy_of(const void* data, std::size_t bytes) {
  BufferPtr buffer = allocate(bytes);
  if (bytes > 0) std::memcpy(buffer->data(), data, bytes);
  return buffer;
}

BufferPtr Buffer::of_strings(std::vector<std::string> strings) {
  if (strings.empty()) return allocate(0);
  TextBudget text_budget;
  for (const std::string& text : strings) text_budget.spend(text.size());
  const auto owner = std::make_shared<std::vector<std::string>>(std::move(strings));
  return borrow(owner->data(), owner->size() * sizeof(std::string), owner);
}

BufferPtr Buffer::borrow(const void* data, std::size_t bytes, std::shared_ptr<const void> owner) {
  if (bytes == 0) return allocate(0);
  auto buffer = std::make_shared<Buffer>(Private{}, bytes);
  buffer->set_host(data, std::move(owner));
  buffer->charge_ = {Account::Stored, bytes};
  return buffer;
}

BufferPtr Buffer::part_of(const BufferPtr& whole, std::size_t offset, std::size_t bytes) {
  BufferPtr part = borrow(whole->data<std::byte>() + offset, bytes, whole);
  part->charge_ = {};
  return part;
}

BufferPtr Buffer::on_device(std::shared_ptr<DeviceMemory> memory, std::size_t bytes) {
  auto buffer = std::make_shared<Buffer>(Private{}, bytes);
  buffer->device_ = std::move(memory);
  buffer->charge_ = {Account::Stored, bytes};
  return buffer;
}

BufferPtr Buffer::deferred(std::shared_ptr<const BufferSource> source, std::size_t bytes) {
  auto buffer = std::make_shared<Buffer>(Private{}, bytes);
  buffer->source_ = std::move(source);
  return buffer;
}

Fingerprint Buffer::fingerprint() const {
  if (recipe_) return *recipe_;
  if (bytes_ <= kTinyBytes && on_host()) return Fingerprint::start().add(kContentsTag).add_bytes(data(), bytes_);
  return Fingerprint::start().add(kIdentityTag).add(static_cast<std::int64_t>(id_));
}

/// No lock is held during the wait, and a failure changes nothing.
HostBytes Buffer::fetch() const {
  std::unique_lock lock(buffer_state_mutex);
  if (host_.data != nullptr) return host_;
  const std::shared_ptr<const BufferSource> source = source_;
  const std::shared_ptr<DeviceMemory> device = device_;
  lock.unlock();
  BufferPtr made = source != nullptr ? source->make() : allocate(bytes_);
  if (source == nullptr) device->download(made->data(), bytes_);
  if (source != nullptr && bytes_ > kLargestReusedTransient && made.use_count() == 1 && made->block_ != nullptr) {
    made->block_->free_when_done();
  }
  return {made->data(), made};
}

void* Buffer::pin() const {
  const HostBytes fetched = fetch();
  std::shared_ptr<const BufferSource> outdated;
  const std::lock_guard lock(buffer_state_mutex);
  if (host_.data == nullptr) host_ = fetched;
  on_host_.store(true, std::memory_order_release);
  outdated.swap(source_);
  void* data = const_cast<void*>(host_.data);
  if (block_ == nullptr || published_.load(std::memory_order_relaxed)) pinned_.store(data, std::memory_order_release);
  return data;
}

HostBytes Buffer::lease(bool for_run) const {
  if (const void* data = pinned_.load(std::memory_order_acquire)) return {data};
  std::unique_lock lock(buffer_state_mutex);
  if (host_.data != nullptr) return host_;
  const bool keeps = source_ == nullptr || (for_run && ++runs_without_host_ >= kRunsThatKeepHostCopy);
  lock.unlock();
  return keeps ? HostBytes{pin()} : fetch();
}

BufferPtr Buffer::transient_copy() const {
  const HostBytes host = read_once();
  if (host.owner == nullptr) return copy_of(host.data, bytes_);
  BufferPtr copy = borrow(host.data, bytes_, host.owner);
  copy->charge_ = {};
  return copy;
}

std::shared_ptr<const BufferSource> Buffer::source() const {
  const std::lock_guard lock(buffer_state_mutex);
  return source_;
}

bool Buffer::release(std::shared_ptr<const BufferSource> source) const {
  HostBytes freed;
  const std::lock_guard lock(buffer_state_mutex);
  if (!on_host() || !published_.load(std::memory_order_relaxed) || pinned_.load(std::memory_order_relaxed) != nullptr) {
    return false;
  }
  if (block_ != nullptr) std::exchange(block_, nullptr)->free_when_done();
  std::swap(freed, host_);
  on_host_.store(false, std::memory_order_release);
  charge_ = {};
  source_ = std::move(source);
  return true;
}

std::shared_ptr<DeviceMemory> Buffer::device() const {
  const std::lock_guard lock(buffer_state_mutex);
  return device_;
}

void Buffer::set_device(std::shared_ptr<DeviceMemory> memory) const {
  const std::lock_guard lock(buffer_state_mutex);
  device_.swap(memory);
}

void Buffer::watch(std::weak_ptr<BufferWatcher> watcher) const {
  const std::lock_guard lock(buffer_state_mutex);
  if (watchers_.size() == watchers_.capacity()) {
    std::erase_if(watchers_, [](const std::weak_ptr<BufferWatcher>& known) { return known.expired(); });
  }
  watchers_.push_back(std::move(watcher));
  watched_.store(true, std::memory_order_relaxed);
}

void Buffer::change_holders(int outside, int pending) const noexcept {
  if (bytes_ <= kTinyBytes) return;
  published_.store(true, std::memory_order_relaxed);
  const auto change = static_cast<std::uint64_t>(pending * (std::int64_t{1} << 32) + outside);
  const std::uint64_t before = holders_.fetch_add(change, std::memory_order_acq_rel);
  const std::uint64_t after = before + change;
  const auto is_only_pending = [](std::uint64_t holders) { return holders != 0 && holders << 32 == 0 ? 1 : 0; };
  if (const int sign = is_only_pending(after) - is_only_pending(before); sign != 0) {
    add_to(Account::Pending, sign * static_cast<std::int64_t>(bytes_));
  }
  if (after != 0 || !watched_.load(std::memory_order_relaxed)) return;
  std::vector<std::weak_ptr<BufferWatcher>> watchers;
  {
    const std::lock_guard lock(buffer_state_mutex);
    watchers.swap(watchers_);
  }
  for (const std::weak_ptr<BufferWatcher>& known : watchers) {
    if (const std::shared_ptr<BufferWatcher> watcher = known.lock()) watcher->on_abandoned(*this);
  }
}

BufferPtr Buffer::reuse_if_donated() const {
  if (!donated_ || block_ == nullptr) return nullptr;
  auto buffer = std::make_shared<Buffer>(Private{}, bytes_);
  buffer->block_ = block_;
  buffer->set_host(host_.data, host_.owner);
  return buffer;
}

}  // namespace weft
