#pragma once

#include <mutex>
#include <optional>

#include "core/backend.h"

namespace weft::cuda {

/// The graphs of a process that differ only in their sizes: one model on other lengths or batches. What has stayed
/// the same among them can be a constant in kernels that they share.
class ShapeFamily {
 public:
  /// Graphs of different `variants` are kept apart.
  static std::shared_ptr<ShapeFamily> of(const Graph& graph, std::int64_t variant);

  /// Adds a member, and gives `CudaEmitter::varying_axes` for it. That is empty until two members have differed.
  std::vector<std::uint32_t> add(const Graph& graph);
  /// Takes the sizes in a member's kernels, and gives those that all members so far have had, in order.
  std::vector<std::int64_t> invariant_sizes(std::vector<std::int64_t> sizes);

  /// One member at a time, `owner`, has a `plan` whose sizes are constants. `last` is the member that ran most
  /// recently, and `streak` counts its runs in a row.
  struct Specialization {
    std::mutex mutex;
    const Plan* owner = nullptr;
    std::shared_ptr<const Plan> plan;
    const Plan* last = nullptr;
    int streak = 0;
  } specialization;

 private:
  std::mutex mutex_;
  std::vector<std::int64_t> first_dimensions_;
  std::vector<std::uint32_t> varying_axes_;
  std::optional<std::vector<std::int64_t>> invariant_sizes_;
};

}  // namespace weft::cuda
