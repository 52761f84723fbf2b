#include "engine/adaptive_plan.h"

#include <cstring>

#include "engine/backends.h"
#include "engine/thread_state.h"
#include "plan/optimize.h"

namespace weft {
namespace {

constexpr std::size_t kMostBytesComparedByValue = 1024;
// Building a frozen plan takes about as long as it saves in this many runs.
constexpr std::uint64_t kRunsThatRepayFreezing = 16;

}  // namespace

AdaptivePlan::AdaptivePlan(Graph graph, const Settings& settings, Policy policy)
    : graph_(std::move(graph)), settings_(settings), optimize_at_once_(policy.optimize_at_once) {
  for (std::size_t i = 0; i < policy.weights.size(); ++i) {
    const bool steady = !policy.steady.empty() && policy.steady[i];
    if ((policy.weights[i] || steady) && settings.plan.optimize) weights_.push_back({i, steady});
  }
}

void AdaptivePlan::run(std::span<const BufferPtr> inputs, std::span<BufferPtr> outputs) {
  choose(inputs)->run(inputs, outputs, thread_state.run);
}

std::shared_ptr<const Plan> AdaptivePlan::choose(std::span<const BufferPtr> inputs) {
  const std::lock_guard lock(mutex_);
  note_changes(inputs);
  const auto weights_where = [&](auto condition) {
    std::vector<bool> chosen;
    for (const Weight& weight : weights_) chosen.push_back(condition(weight));
    return chosen;
  };
  const bool optimize = settings_.plan.optimize && (optimize_at_once_ || runs_ > 0);
  if (runs_++ == 1 && optimize && !optimize_at_once_) base_ = {};
  if (hot_.plan == nullptr && worth_freezing()) {
    hot_ = build(inputs, true, weights_where([&](const Weight& weight) { return weight.unchanged_runs >= patience_; }));
  } else if (hot_.plan == nullptr && base_.plan == nullptr) {
    const bool guess = base_guesses_left_ > 0;
    base_ = build(inputs, optimize, weights_where([&](const Weight& weight) { return guess && weight.steady; }));
    if (guess) --base_guesses_left_;
  }
  retained_bytes_.store(base_.bytes + hot_.bytes, std::memory_order_relaxed);
  Version& chosen = hot_.plan != nullptr ? hot_ : base_;
  ++chosen.runs;
  return chosen.plan;
}

void AdaptivePlan::note_changes(std::span<const BufferPtr> inputs) {
  for (std::size_t i = 0; i < weights_.size(); ++i) {
    Weight& weight = weights_[i];
    const BufferPtr& now = inputs[weight.input];
    const bool small = now->bytes() <= kMostBytesComparedByValue && now->on_host();
    if (now->id() == weight.buffer_id || (small && weight.small_value != nullptr &&
                                          std::memcmp(now->data(), weight.small_value->data(), now->bytes()) == 0)) {
      ++weight.unchanged_runs;
      continue;
    }
    weight = {weight.input, weight.steady && weight.buffer_id == 0, now->id(), small ? now : nullptr};
    if (base_.plan != nullptr && base_.frozen[i]) base_ = {};
    if (hot_.plan != nullptr && hot_.frozen[i]) {
      if (hot_.runs < kRunsThatRepayFreezing) patience_ *= 4;
      hot_ = {};
    }
  }
}

// Scalars alone, such as a training step's learning rate, gain nothing.
bool AdaptivePlan::worth_freezing() const {
  for (std::size_t i = 0; i < weights_.size(); ++i) {
    const bool frozen_already = base_.plan != nullptr && base_.frozen[i];
    const bool is_matrix = graph_[graph_.inputs[weights_[i].input]].shape().rank() >= 2;
    if (!frozen_already && is_matrix && weights_[i].unchanged_runs >= patience_) return true;
  }
  return false;
}

AdaptivePlan::Version AdaptivePlan::build(std::span<const BufferPtr> inputs, bool optimize,
                                          const std::vector<bool>& frozen) const {
  Graph graph = graph_;
  for (std::size_t i = 0; i < weights_.size(); ++i) {
    if (!frozen[i]) continue;
    // An unused Input takes its place, so that every version is run with the same list.
    const std::size_t input = weights_[i].input;
    const ValueId id = graph.inputs[input];
    graph.inputs[input] = graph.add(graph_[id], {});
    graph[id].prim = Prim::Constant;
    graph[id].constant = inputs[input];
  }
  PlanOptions options = settings_.plan;
  options.optimize = optimize;
  if (optimize) graph = plan::optimize(std::move(graph), options, host_backend());
  Version version{settings_.backend->compile(std::move(graph), options), frozen};
  version.bytes = version.plan->retained_bytes();
  return version;
}

std::vector<bool> find_weight_inputs(const Graph& graph) {
  std::vector<bool> is_data(graph.nodes.size());
  for (const ValueId output : graph.outputs) is_data[output] = true;
  for (ValueId id = graph.size(); id-- > 0;) {
    const GraphNode& node = graph[id];
    if (node.is(Prim::MatMul) || node.is(Prim::Conv) || node.is(Prim::ConvGradInput)) {
      is_data[node.inputs[0]] = true;
    } else if (node.is(Prim::Pad)) {
      is_data[node.inputs[0]] = is_data[node.inputs[0]] || is_data[id];
    } else if (is_data[id]) {
      // An operand with no axes beyond the last is a bias or a scale, even in a batch of one.
      const auto is_full = [&](ValueId input) {
        return graph[input].type.elements() == node.type.elements() &&
               graph[input].shape().rank() == node.shape().rank();
      };
      const bool may_broadcast = node.is_elementwise() && std::any_of(node.inputs.begin(), node.inputs.end(), is_full);
      for (const ValueId input : node.inputs) {
        if (!may_broadcast || is_full(input)) is_data[input] = true;
      }
    }
  }
  std::vector<bool> weights;
  for (const ValueId input : graph.inputs) weights.push_back(!is_data[input]);
  return weights;
}

}  // namespace weft
