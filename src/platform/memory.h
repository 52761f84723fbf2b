// Memory straight from the system.
#pragma once

#include <cstddef>

namespace weft::platform {

/// WebAssembly's memory never shrinks, so there all comes from the heap.
#ifdef __EMSCRIPTEN__
inline constexpr bool kReturnsMemory = false;
#else
inline constexpr bool kReturnsMemory = true;
#endif

#ifdef __linux__
inline constexpr bool kHasHugePages = true;
#else
inline constexpr bool kHasHugePages = false;
#endif

/// Null if there is no room, and always where `kReturnsMemory` is false.
void* map_memory(std::size_t bytes) noexcept;
void unmap_memory(void* start, std::size_t bytes) noexcept;

#ifdef __linux__
void prefer_huge_pages(void* start, std::size_t bytes) noexcept;
/// Gives whole pages back, and keeps their addresses.
void discard_pages(void* start, std::size_t bytes) noexcept;
std::size_t page_bytes() noexcept;
#else
inline void prefer_huge_pages(void*, std::size_t) noexcept {}
inline void discard_pages(void*, std::size_t) noexcept {}
inline std::size_t page_bytes() noexcept { return 4096; }
#endif

/// Has the C library give back what is free in its heap.
void trim_heap() noexcept;

}  // namespace weft::platform
