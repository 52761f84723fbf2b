#pragma once

#include <vector>

#include "backend/webgpu/dispatch_list.h"

namespace weft::webgpu {

/// A dispatch may not bind one buffer both to read and to write. So the arena is a set of buffers rather than one, and
/// values whose lifetimes do not overlap share a slot.
struct Slots {
  static constexpr int kNone = -1;

  /// Each value's slot. The first slots are the arena's. The others change from run to run: leaves and outputs.
  std::vector<int> of_value;
  std::vector<std::size_t> arena_bytes;
  int count = 0;

  bool in_arena(ValueId id) const { return of_value[id] < std::ssize(arena_bytes); }
};

Slots assign_slots(const DispatchList& list);

}  // namespace weft::webgpu
