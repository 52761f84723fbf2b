// Where a launch list's values lie, and which of its launches wait for which.
#pragma once

#include "backend/cuda/codegen/launch_list.h"

namespace weft::cuda {

struct MemoryLayout {
  static constexpr std::size_t kOutside = ~std::size_t{0};

  /// A fixed layout has the inputs and outputs in its arena too, so that every address is the same in every run.
  MemoryLayout(const LaunchList& list, const std::vector<std::size_t>& workspace_bytes, bool fixed);

  std::size_t arena_bytes = 0;
  /// For each value, whether a launch names it.
  std::vector<bool> is_used;
  /// For each value its place in the arena, or kOutside.
  std::vector<std::size_t> values;
  /// The large inputs and outputs that only tables name, such as an optimizer's state. They are never in the arena.
  std::vector<ValueId> indirect;

  struct OfLaunch {
    std::size_t workspace = 0;
    std::size_t table = 0;
    /// The launch's result depends on constants alone, so it runs only once, when the plan is set up.
    bool is_constant = false;
    /// The launches that write what this one reads.
    std::vector<int> sources;
    /// Its direct dependencies in the CUDA graph. Those that another dependency implies are left out.
    std::vector<int> waits_for;
  };
  std::vector<OfLaunch> launches;
};

}  // namespace weft::cuda
