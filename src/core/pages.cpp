#include "core/pages.h"

#include <atomic>
#include <cstdint>
#include <new>

#include "platform/memory.h"

namespace weft {
namespace {

constexpr std::size_t kCacheLineBytes = 64;

std::byte* aligned_up(void* address, std::size_t unit) {
  return static_cast<std::byte*>(address) + (unit - reinterpret_cast<std::uintptr_t>(address) % unit) % unit;
}

// AddressSanitizer finds overruns only of heap blocks, so nothing is mapped under it.
#ifdef WEFT_SANITIZED
constexpr bool kMapsPages = false;
#else
constexpr bool kMapsPages = platform::kReturnsMemory;
#endif

constexpr std::size_t kSmallestMapping = std::size_t{64} << 10;
/// Linux allows a process about 65,000 mappings in all.
constexpr int kMostMappings = 16384;
std::atomic<int> live_mappings = 0;

Pages map_pages(std::size_t bytes) {
  // Arrays that all start on a page would compete for the same sets of the cache.
  static std::atomic<std::size_t> turn = 0;
  const std::size_t stagger = bytes < 4 * kSmallestMapping ? 0 : turn++ * 9 % 64 * kCacheLineBytes;
  const bool huge = platform::kHasHugePages && bytes >= kHugePage;
  const std::size_t length = stagger + bytes + (huge ? kHugePage : 0);
  void* start = platform::map_memory(length);
  if (start == nullptr) throw std::bad_alloc();
  ++live_mappings;
  std::byte* first = huge ? aligned_up(start, kHugePage) : static_cast<std::byte*>(start);
  // Huge pages are several times quicker to touch. A tail stays on small ones, which waste less.
  if (huge) platform::prefer_huge_pages(first, (stagger + bytes) / kHugePage * kHugePage);
  return {first + stagger, bytes, start, length};
}

}  // namespace

Pages allocate_pages(std::size_t bytes) {
  if (kMapsPages && bytes >= kSmallestMapping && live_mappings < kMostMappings) return map_pages(bytes);
  // glibc's aligned allocation cuts slivers off each block, which then keep freed blocks from merging.
  void* start = ::operator new(bytes + kCacheLineBytes);
  return {aligned_up(start, kCacheLineBytes), bytes, start};
}

void free_pages(const Pages& pages) noexcept {
  if (pages.mapped > 0) {
    platform::unmap_memory(pages.start, pages.mapped);
    --live_mappings;
    return;
  }
  ::operator delete(pages.start);
}

}  // namespace weft
