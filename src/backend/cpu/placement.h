// Where each value of a lowered graph lives in memory.
#pragma once

#include <cstddef>
#include <vector>

#include "backend/cpu/lowering.h"

namespace weft::cpu {

/// A value is a part of the memory of its `root`, which may be itself.
struct Place {
  ValueId root;
  std::size_t offset = 0;
  /// Elements between its rows, or 0 if it is dense.
  std::int64_t row_stride = 0;
};

/// An output that may be computed in the memory of an input.
struct Donation {
  ValueId input;
  ValueId output;
};

struct Placement {
  static constexpr std::size_t kOutsideArena = SIZE_MAX;

  std::vector<Place> places;
  /// For each root, its start in the arena; kOutsideArena for inputs, constants and outputs.
  std::vector<std::size_t> arena_offsets;
  /// For each launch, the start of its shared scratch, which the threads' own follows.
  std::vector<std::size_t> scratch_offsets;
  std::size_t arena_bytes = 0;
  std::vector<Donation> donations = {};
};

/// Makes contiguous slices views, has producers write straight into concatenations and paddings, and lets results
/// overwrite dying operands. The kernels that this leaves without work are removed from their launches.
Placement place_values(LoweredGraph& lowered, const PlanOptions& options);

}  // namespace weft::cpu
