#include "core/pages.h"

#include <atomic>
#include <cstdint>
#include <new>

#ifdef __GLIBC__
#include <malloc.h>
#endif
// AddressSanitizer watches the ends of heap blocks alone.
#if defined(__linux__) && !defined(WEFT_SANITIZED)
#define WEFT_MAPS_PAGES
#include <sys/mman.h>
#endif

namespace weft {
namespace {

constexpr std::size_t kCacheLineBytes = 64;

std::byte* aligned_up(void* address, std::size_t unit) {
  return static_cast<std::byte*>(address) + (unit - reinterpret_cast<std::uintptr_t>(address) % unit) % unit;
}

#ifdef WEFT_MAPS_PAGES
constexpr std::size_t kSmallestMapping = std::size_t{64} << 10;
/// Linux allows a process some 65,000.
constexpr int kMostMappings = 16384;
std::atomic<int> live_mappings = 0;

Pages map_pages(std::size_t bytes) {
  // Arrays that all start on a page would compete for the same sets of the cache.
  static std::atomic<std::size_t> turn = 0;
  const std::size_t stagger = bytes < 4 * kSmallestMapping ? 0 : turn++ * 9 % 64 * kCacheLineBytes;
  const bool huge = bytes >= kHugePage;
  const std::size_t length = stagger + bytes + (huge ? kHugePage : 0);
  void* start = mmap(nullptr, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) throw std::bad_alloc();
  ++live_mappings;
  std::byte* first = huge ? aligned_up(start, kHugePage) : static_cast<std::byte*>(start);
  // Huge pages are several times quicker to touch. A tail stays on small ones, which waste less.
  if (huge) madvise(first, (stagger + bytes) / kHugePage * kHugePage, MADV_HUGEPAGE);
  return {first + stagger, bytes, start, length};
}
#endif

}  // namespace

Pages allocate_pages(std::size_t bytes) {
#ifdef WEFT_MAPS_PAGES
  if (bytes >= kSmallestMapping && live_mappings < kMostMappings) return map_pages(bytes);
#endif
  // glibc's aligned allocation cuts slivers off each block, which then keep freed blocks from merging.
  void* start = ::operator new(bytes + kCacheLineBytes);
  return {aligned_up(start, kCacheLineBytes), bytes, start};
}

void free_pages(const Pages& pages) noexcept {
#ifdef WEFT_MAPS_PAGES
  if (pages.mapped > 0) {
    munmap(pages.start, pages.mapped);
    --live_mappings;
    return;
  }
#endif
  ::operator delete(pages.start);
}

void trim_heap() noexcept {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

}  // namespace weft
