// Memory from the system.
#pragma once

#include <cstddef>

namespace weft {

inline constexpr std::size_t kHugePage = std::size_t{2} << 20;

struct Pages {
  /// Aligned to 64 bytes.
  std::byte* data = nullptr;
  std::size_t bytes = 0;
  /// What was allocated. `mapped` is 0 if that was on the heap.
  void* start = nullptr;
  std::size_t mapped = 0;
};

/// Large sizes are mapped, so that freeing them gives them back to the system whatever lies beside them.
/// Throws `std::bad_alloc`.
Pages allocate_pages(std::size_t bytes);
void free_pages(const Pages& pages) noexcept;

}  // namespace weft
