#include "engine/adaptive_plan.h"

#include <cstring>

#include "engine/planner.h"
#include "engine/replay.h"
#include "engine/thread_state.h"

namespace weft {
namespace {

// Building a frozen plan takes about as long as it saves in this many runs.
constexpr std::uint64_t kRunsThatRepayFreezing = 16;

std::atomic<std::int64_t> plans_built = 0;
std::atomic<std::uint64_t> next_adaptive_plan = 0;

}  // namespace

class AdaptivePlan::Version final : public BufferWatcher {
 public:
  Version(std::shared_ptr<const Plan> plan, std::vector<bool> frozen_weights)
      : frozen(std::move(frozen_weights)),
        footprint(plan->footprint()),
        held_{std::move(plan), {Account::Plans, footprint.code}, {Account::Device, footprint.device}} {}

  /// Null once one of its weights has gone.
  std::shared_ptr<const Plan> plan() {
    const std::lock_guard lock(mutex_);
    return held_.plan;
  }

  void on_abandoned(const Buffer&) noexcept override {
    Held dropped;
    const std::lock_guard lock(mutex_);
    std::swap(dropped, held_);
  }

  /// For each of `weights_`.
  const std::vector<bool> frozen;
  const Footprint footprint;
  std::uint64_t runs = 0;

 private:
  struct Held {
    std::shared_ptr<const Plan> plan;
    Charge code;
    Charge device;
  };

  std::mutex mutex_;
  Held held_;
};

AdaptivePlan::AdaptivePlan(Graph graph, const Settings& settings, Policy policy)
    : graph_(std::move(graph)),
      graph_charge_(Account::Plans, graph_.bytes()),
      settings_(settings),
      optimize_at_once_(policy.optimize_at_once),
      id_(next_adaptive_plan++),
      code_bytes_(graph_.bytes()) {
  for (const ValueId output : graph_.outputs) output_types_.push_back(graph_[output].type);
  // A loop repeats its body within one run, so optimising pays from the first.
  optimize_at_once_ |=
      std::any_of(graph_.nodes.begin(), graph_.nodes.end(), [](const auto& node) { return node.is(Prim::Loop); });
  for (std::size_t i = 0; i < policy.weights.size(); ++i) {
    const bool steady = !policy.steady.empty() && policy.steady[i];
    if ((policy.weights[i] || steady) && settings.plan.optimize) weights_.push_back({i, steady});
  }
}

void AdaptivePlan::run(std::span<const BufferPtr> inputs, std::span<BufferPtr> outputs) {
  Replay::run(*choose(inputs), inputs, outputs, thread_state.run);
}

Footprint AdaptivePlan::footprint() const {
  return {.code = code_bytes_.load(std::memory_order_relaxed), .device = device_bytes_.load(std::memory_order_relaxed)};
}

std::shared_ptr<const Plan> AdaptivePlan::choose(std::span<const BufferPtr> inputs) {
  Replay* const replay = Replay::current();
  return replay == nullptr ? choose_anew(inputs) : replay->choose(id_, inputs, [&] { return choose_anew(inputs); });
}

std::shared_ptr<const Plan> AdaptivePlan::choose_anew(std::span<const BufferPtr> inputs) {
  std::unique_lock lock(mutex_);
  note_changes(inputs);
  const bool optimize = settings_.plan.optimize && (optimize_at_once_ || runs_ > 0);
  if (runs_++ == 1 && optimize && !optimize_at_once_) base_ = nullptr;

  const bool is_hot = hot_ != nullptr || worth_freezing();
  std::shared_ptr<Version>& version = is_hot ? hot_ : base_;
  if (std::shared_ptr<const Plan> plan = version != nullptr ? version->plan() : nullptr) {
    ++version->runs;
    return plan;
  }
  const bool guess = !is_hot && base_guesses_left_ > 0;
  if (guess) --base_guesses_left_;
  std::vector<bool> frozen;
  for (const Weight& weight : weights_) {
    frozen.push_back(is_hot ? weight.unchanged_runs >= runs_before_freezing_ : guess && weight.steady);
  }
  std::shared_ptr<const Plan> plan = build(inputs, is_hot || optimize, std::move(frozen), version);
  lock.unlock();
  UntypedPlanCache::fit_budget();
  return plan;
}

void AdaptivePlan::note_changes(std::span<const BufferPtr> inputs) {
  for (std::size_t i = 0; i < weights_.size(); ++i) {
    Weight& weight = weights_[i];
    const BufferPtr& now = inputs[weight.input];
    const bool tiny = now->bytes() <= Buffer::kTinyBytes && now->on_host();
    const std::uint32_t earlier_uses = now->count_weight_use();
    if (now->id() == weight.buffer_id || (tiny && weight.tiny_value != nullptr &&
                                          std::memcmp(now->data(), weight.tiny_value->data(), now->bytes()) == 0)) {
      ++weight.unchanged_runs;
      continue;
    }
    const bool is_first = weight.buffer_id == 0;
    // A buffer that other graphs have used as a weight, as the same model on other shapes does, is frozen at once.
    const bool was_weight_elsewhere = is_first && earlier_uses >= runs_before_freezing_;
    weight = {weight.input, is_first && (weight.steady || was_weight_elsewhere), now->id(), tiny ? now : nullptr};
    optimize_at_once_ = optimize_at_once_ || (weight.steady && is_matrix(weight));
    if (base_ != nullptr && base_->frozen[i]) base_ = nullptr;
    if (hot_ != nullptr && hot_->frozen[i]) {
      if (hot_->runs < kRunsThatRepayFreezing) runs_before_freezing_ *= 4;
      hot_ = nullptr;
    }
  }
}

// Freezing pays only if there is a matrix to pack. Scalars, such as a learning rate, gain nothing alone, but are frozen
// with the matrices because rewrites match on their values.
bool AdaptivePlan::worth_freezing() const {
  bool has_matrix = false;
  bool has_more = false;
  for (std::size_t i = 0; i < weights_.size(); ++i) {
    if (weights_[i].unchanged_runs < runs_before_freezing_) continue;
    has_matrix = has_matrix || is_matrix(weights_[i]);
    has_more = has_more || base_ == nullptr || !base_->frozen[i];
  }
  return has_matrix && has_more;
}

std::shared_ptr<const Plan> AdaptivePlan::build(std::span<const BufferPtr> inputs, bool optimize,
                                                std::vector<bool> frozen, std::shared_ptr<Version>& version) {
  Graph graph = graph_;
  std::vector<const Buffer*> watched;
  for (std::size_t i = 0; i < weights_.size(); ++i) {
    if (!frozen[i]) continue;
    const std::size_t input = weights_[i].input;
    graph.freeze_input(input, inputs[input]);
    if (inputs[input]->bytes() > Buffer::kTinyBytes) watched.push_back(inputs[input].get());
  }
  PlanOptions options = settings_.plan;
  options.optimize = optimize;
  std::shared_ptr<const Plan> plan = make_plan(std::move(graph), *settings_.backend, options);
  ++plans_built;
  const auto made = std::make_shared<Version>(plan, std::move(frozen));
  for (const Buffer* weights : watched) weights->watch(made);
  made->runs = 1;
  version = made;

  const auto sum = [&](std::size_t Footprint::*part) {
    return (base_ != nullptr ? base_->footprint.*part : 0) + (hot_ != nullptr ? hot_->footprint.*part : 0);
  };
  if (optimize && weights_.empty()) {
    graph_ = {};
    graph_charge_ = {};
  }
  code_bytes_.store(graph_.bytes() + sum(&Footprint::code), std::memory_order_relaxed);
  device_bytes_.store(sum(&Footprint::device), std::memory_order_relaxed);
  return plan;
}

std::int64_t plans_so_far() { return plans_built.load(); }

std::vector<bool> find_weight_inputs(const Graph& graph) {
  std::vector<bool> is_data(graph.nodes.size());
  for (const ValueId output : graph.outputs) is_data[output] = true;
  for (ValueId id = graph.size(); id-- > 0;) {
    const GraphNode& node = graph[id];
    if (node.is(Prim::MatMul) || node.is(Prim::Conv) || node.is(Prim::ConvGradInput)) {
      is_data[node.inputs[0]] = true;
    } else if (node.is(Prim::Loop)) {
      const LoopAttrs& loop = node.as<LoopAttrs>();
      for (int i = 0; i < loop.states + loop.sequences; ++i) is_data[node.inputs[i]] = true;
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
