#include "platform/memory.h"

#include "platform/windows/win32.h"

namespace weft::platform {

void* map_memory(std::size_t bytes) noexcept {
  return VirtualAlloc(nullptr, bytes, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
}

void unmap_memory(void* start, std::size_t /*bytes*/) noexcept { VirtualFree(start, 0, MEM_RELEASE); }

void trim_heap() noexcept { HeapCompact(GetProcessHeap(), 0); }

}  // namespace weft::platform
