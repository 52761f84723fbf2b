#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace weft::plan {

/// Memory that is needed from step `first` through step `last`.
struct Lifetime {
  std::size_t bytes;
  int first;
  int last;
};

struct ArenaLayout {
  std::vector<std::size_t> offsets;  ///< One for each lifetime.
  std::size_t bytes = 0;
};

/// Places blocks so that those which are live at the same step never overlap.
ArenaLayout layout_arena(std::span<const Lifetime> lifetimes, std::size_t alignment);

}  // namespace weft::plan
