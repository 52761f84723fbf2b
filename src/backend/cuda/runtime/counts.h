#pragma once

#include <cstdint>

namespace weft::cuda {

/// What the back end has done so far in this process. The device's lock guards it.
struct Counts {
  std::int64_t loaded_kernels = 0;
  std::int64_t unloaded_kernels = 0;
  /// How often a sequence of held-back launches has been submitted as one CUDA graph.
  std::int64_t sequence_graphs = 0;
  std::int64_t cache_copies = 0;
};

inline Counts& counts() {
  static Counts so_far;
  return so_far;
}

}  // namespace weft::cuda
