#include "platform/memory.h"

#include <sys/mman.h>
#include <unistd.h>

#ifdef __GLIBC__
#include <malloc.h>
#endif

namespace weft::platform {

void* map_memory(std::size_t bytes) noexcept {
  void* start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
  return start == MAP_FAILED ? nullptr : start;
}

void unmap_memory(void* start, std::size_t bytes) noexcept { munmap(start, bytes); }

#ifdef __linux__
void prefer_huge_pages(void* start, std::size_t bytes) noexcept { madvise(start, bytes, MADV_HUGEPAGE); }

void discard_pages(void* start, std::size_t bytes) noexcept { madvise(start, bytes, MADV_DONTNEED); }

std::size_t page_bytes() noexcept { return getpagesize(); }
#endif

void trim_heap() noexcept {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

}  // namespace weft::platform
