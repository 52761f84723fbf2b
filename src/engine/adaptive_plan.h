#pragma once

#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "engine/plan_cache.h"
#include "engine/settings.h"

namespace weft {

/// Runs one graph, on plans that improve as it is run again. A graph that may be a one-off first runs node by node.
/// An input that holds weights, and stays the same from run to run, is then frozen: it becomes a constant of a plan of
/// its own, which can fold and pack it. That plan goes as soon as no tensor holds one of those weights.
class AdaptivePlan final : public CacheEntry {
 public:
  struct Policy {
    /// For each input, whether it may be frozen.
    std::vector<bool> weights;
    bool optimize_at_once = false;
    /// For each input, whether to assume that it stays the same until it is seen to change. May be empty.
    std::vector<bool> steady = {};
  };

  AdaptivePlan(Graph graph, const Settings& settings, Policy policy);

  const std::vector<TensorType>& output_types() const { return output_types_; }
  void run(std::span<const BufferPtr> inputs, std::span<BufferPtr> outputs);
  /// The plan for a run on these inputs.
  std::shared_ptr<const Plan> choose(std::span<const BufferPtr> inputs);
  Footprint footprint() const override;

 private:
  struct Weight {
    std::size_t input;
    bool steady;
    std::uint64_t buffer_id = 0;
    /// The last value, if it is tiny. A scalar gets a new buffer on every step, so it has to be compared by value.
    BufferPtr tiny_value;
    std::uint64_t unchanged_runs = 0;
  };
  class Version;

  std::shared_ptr<const Plan> choose_anew(std::span<const BufferPtr> inputs);
  void note_changes(std::span<const BufferPtr> inputs);
  bool is_matrix(const Weight& weight) const { return graph_[graph_.inputs[weight.input]].shape().rank() >= 2; }
  bool worth_freezing() const;
  std::shared_ptr<const Plan> build(std::span<const BufferPtr> inputs, bool optimize, std::vector<bool> frozen,
                                    std::shared_ptr<Version>& version);

  /// Empty once no better plan can be made from it.
  Graph graph_;
  Charge graph_charge_;
  std::vector<TensorType> output_types_;
  const Settings& settings_;
  bool optimize_at_once_;
  /// Never reused, unlike an address.
  std::uint64_t id_;

  std::mutex mutex_;
  std::vector<Weight> weights_;
  std::uint64_t runs_ = 0;
  /// `base_` freezes at most the weights that have never changed. `hot_` also those that have not changed of late.
  std::shared_ptr<Version> base_;
  std::shared_ptr<Version> hot_;
  int base_guesses_left_ = 3;
  /// How many runs a weight must stay unchanged before it is frozen. This grows whenever a frozen plan is dropped
  /// before it has repaid its building.
  std::uint64_t runs_before_freezing_ = 3;
  std::atomic<std::size_t> code_bytes_ = 0;
  std::atomic<std::size_t> device_bytes_ = 0;
};

/// How many plans have been built in this process.
std::int64_t plans_so_far();

/// For each input of a lazy graph, whether it looks like a weight: it reaches the outputs only through filters, right
/// operands of products, and broadcasts. So the data that a product is applied to is never taken for a constant.
std::vector<bool> find_weight_inputs(const Graph& graph);

}  // namespace weft
