#pragma once

#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "engine/settings.h"

namespace weft {

/// Runs one graph, on plans that improve as it is run again. A graph that may be a one-off first runs node by node.
/// An input that holds weights, and stays the same from run to run, is then frozen: it becomes a constant of a plan of
/// its own, which can fold batch norm into it and pack it once. That plan is only used while the weights are unchanged.
class AdaptivePlan {
 public:
  struct Policy {
    /// For each input, whether it may be frozen.
    std::vector<bool> weights;
    bool optimize_at_once = false;
    /// For each input, whether to assume that it stays the same until it is seen to change. May be empty.
    std::vector<bool> steady = {};
  };

  AdaptivePlan(Graph graph, const Settings& settings, Policy policy);

  const Graph& graph() const { return graph_; }
  void run(std::span<const BufferPtr> inputs, std::span<BufferPtr> outputs);
  /// The plan for a run on these inputs.
  std::shared_ptr<const Plan> choose(std::span<const BufferPtr> inputs);
  std::size_t retained_bytes() const { return retained_bytes_.load(std::memory_order_relaxed); }

 private:
  struct Weight {
    std::size_t input;
    bool steady;
    std::uint64_t buffer_id = 0;
    /// Kept if it is small, since scalars are made anew on every step, and so must be compared by value.
    BufferPtr small_value;
    std::uint64_t unchanged_runs = 0;
  };

  struct Version {
    std::shared_ptr<const Plan> plan;
    /// For each of `weights_`.
    std::vector<bool> frozen;
    std::uint64_t runs = 0;
    std::size_t bytes = 0;
  };

  void note_changes(std::span<const BufferPtr> inputs);
  bool worth_freezing() const;
  Version build(std::span<const BufferPtr> inputs, bool optimize, const std::vector<bool>& frozen) const;

  const Graph graph_;
  const Settings& settings_;
  const bool optimize_at_once_;

  std::mutex mutex_;
  std::vector<Weight> weights_;
  std::uint64_t runs_ = 0;
  /// `base_` freezes at most the weights that have never changed. `hot_` also those that have not changed of late.
  Version base_;
  Version hot_;
  int base_guesses_left_ = 3;
  /// The unchanged runs after which a weight is frozen. It grows when that did not pay.
  std::uint64_t patience_ = 3;
  std::atomic<std::size_t> retained_bytes_ = 0;
};

/// For each input of a lazy graph, whether it looks like a weight: it reaches the outputs only through filters, right
/// operands of products, and broadcasts. So the data that a product is applied to is never taken for a constant.
std::vector<bool> find_weight_inputs(const Graph& graph);

}  // namespace weft
