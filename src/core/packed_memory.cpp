#include "core/packed_memory.h"

#include <algorithm>
#include <mutex>
#include <new>

#include "core/pages.h"
#include "platform/memory.h"

namespace weft {
namespace {

constexpr std::size_t kUsualMapping = std::size_t{64} << 20;
/// Smaller blocks would waste too much of their last page.
constexpr std::size_t kSmallestMappedBlock = std::size_t{16} << 10;

std::size_t whole_units(std::size_t bytes, std::size_t unit) { return (bytes + unit - 1) / unit * unit; }

/// Address space that is handed out once, from the front.
class HugeMapping {
 public:
  explicit HugeMapping(std::size_t bytes)
      : length_(whole_units(bytes, kHugePage) + kHugePage), start_(platform::map_memory(length_)) {
    if (start_ == nullptr) throw std::bad_alloc();
    platform::prefer_huge_pages(start_, length_);
    const auto address = reinterpret_cast<std::uintptr_t>(start_);
    used_ = whole_units(address, kHugePage) - address;
  }
  HugeMapping(const HugeMapping&) = delete;
  HugeMapping& operator=(const HugeMapping&) = delete;
  ~HugeMapping() { platform::unmap_memory(start_, length_); }

  bool has_room(std::size_t bytes) const { return bytes <= length_ - used_; }
  void* take(std::size_t bytes) {
    used_ += bytes;
    return static_cast<std::byte*>(start_) + used_ - bytes;
  }

 private:
  std::size_t length_;
  void* start_;
  std::size_t used_ = 0;
};

}  // namespace

BufferPtr allocate_packed(std::size_t bytes) {
  if (!platform::kHasHugePages || bytes < kSmallestMappedBlock) return Buffer::allocate(bytes);
  static constinit std::mutex mutex;
  static auto& newest = *new std::weak_ptr<HugeMapping>;
  const std::size_t length = whole_units(bytes + Buffer::kSlack, platform::page_bytes());
  const std::lock_guard lock(mutex);
  std::shared_ptr<HugeMapping> mapping = newest.lock();
  if (mapping == nullptr || !mapping->has_room(length)) {
    newest = mapping = std::make_shared<HugeMapping>(std::max(length, kUsualMapping));
  }
  // A block gives its pages back at once, so that weights which stay do not pin those of weights that have gone.
  const std::shared_ptr<void> block(mapping->take(length),
                                    [mapping, length](void* start) { platform::discard_pages(start, length); });
  return Buffer::borrow(block.get(), bytes, block);
}

}  // namespace weft
