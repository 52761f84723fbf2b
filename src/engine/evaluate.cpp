#include "engine/evaluate.h"

#include "core/check.h"
#include "engine/adaptive_plan.h"
#include "engine/capture.h"
#include "engine/plan_cache.h"
#include "engine/record.h"
#include "engine/thread_state.h"

namespace weft {

class GraphCache : public PlanCache<AdaptivePlan> {};

namespace {

// Pending work, copied out from under the graph lock.
struct Job {
  std::shared_ptr<AdaptivePlan> plan;
  std::vector<BufferPtr> inputs;
  Tensors results;
  Loans loans;
};

GraphCache& graph_cache() {
  static auto& shared = *new GraphCache;
  return thread_state.segments != nullptr ? *thread_state.segments : shared;
}

std::vector<int> count_inner_uses(const Capture& capture) {
  std::vector<int> uses(capture.nodes().size());
  for (const Node* node : capture.nodes()) {
    for (const Tensor& input : node->inputs) ++uses[Node::of(input).slot];
  }
  return uses;
}

// The roots, and the values that would otherwise be computed again for whoever else holds them.
std::vector<ValueId> choose_results(const Capture& capture, std::span<const Tensor> roots, bool store_held) {
  constexpr int kRoot = -1;
  std::vector<int> inner_uses = count_inner_uses(capture);
  for (const Tensor& root : roots) inner_uses[Node::of(root).slot] = kRoot;
  std::vector<ValueId> results;
  for (Node* node : capture.nodes()) {
    const int uses = inner_uses[node->slot];
    if (node->is_stored() || node->is(Prim::Loop) || node->handle_count() <= uses) continue;
    if (uses == kRoot || store_held || std::exchange(node->computed_before, true)) results.push_back(node->slot);
  }
  return results;
}

// Buffer donation: lets the job overwrite the large inputs that nothing can read once its results are stored.
void lend_dying_inputs(const Capture& capture, const std::vector<ValueId>& results, Job& job) {
  const std::vector<Node*>& nodes = capture.nodes();
  // The node has one reference to such a buffer, and the job has the other.
  const auto is_candidate = [](const Node* node) {
    return node->is_stored() && node->buffer()->bytes() >= Buffer::kLargeBytes && node->buffer().use_count() == 2;
  };
  if (std::none_of(nodes.begin(), nodes.end(), is_candidate)) return;
  const std::vector<int> inner_uses = count_inner_uses(capture);
  std::vector<bool> is_result(nodes.size());
  for (const ValueId result : results) is_result[result] = true;
  std::vector<bool> lives_on(nodes.size());
  for (std::size_t i = nodes.size(); i-- > 0;) {
    if (is_result[i]) continue;
    if (lives_on[i] || nodes[i]->handle_count() > inner_uses[i]) {
      for (const Tensor& input : nodes[i]->inputs) lives_on[Node::of(input).slot] = true;
    } else if (is_candidate(nodes[i])) {
      job.loans.add(*nodes[i]);
    }
  }
}

PlanKey key_of(const Capture& capture, const std::vector<ValueId>& results, const Settings& current, bool at_once) {
  PlanKey key;
  key.reserve(16 + 12 * capture.nodes().size());
  key.assign({reinterpret_cast<std::intptr_t>(&current), at_once, static_cast<std::int64_t>(results.size())});
  key.insert(key.end(), results.begin(), results.end());
  for (const Node* node : capture.nodes()) {
    if (node->is_stored()) {
      // A weight's id is part of the key, so that two models which differ only in their weights each keep their plans.
      key.push_back(-1 - static_cast<std::int64_t>(node->dtype()));
      key.push_back(node->buffer()->is_constant() ? static_cast<std::int64_t>(node->buffer()->id()) : 0);
      key.push_back(node->shape().rank());
      key.insert(key.end(), node->shape().begin(), node->shape().end());
    } else {
      append_key(*node, key);
      key.push_back(static_cast<std::int64_t>(node->inputs.size()));
      for (const Tensor& input : node->inputs) key.push_back(Node::of(input).slot);
    }
  }
  return key;
}

AdaptivePlan::Policy lazy_policy(const Graph& graph, const std::vector<BufferPtr>& inputs, bool at_once) {
  AdaptivePlan::Policy policy{.weights = find_weight_inputs(graph), .optimize_at_once = at_once};
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    // In a segment of a model, a float scalar is nearly always a constant that an op creates again on each run, so it
    // is assumed not to change.
    const bool is_model_scalar =
        thread_state.segments != nullptr && policy.weights[i] && graph[graph.inputs[i]].type == TensorType{};
    policy.steady.push_back(inputs[i]->is_constant() || is_model_scalar);
  }
  return policy;
}

void prepare_job(std::span<const Tensor> roots, const EvaluateOptions& options, Job& job) {
  const Settings& current = settings();
  const bool at_once = thread_state.always_plan || thread_state.segments != nullptr;
  PlanKey key;
  Graph graph;
  {
    const Capture capture(roots);
    std::vector<ValueId> results = choose_results(capture, roots, options.store_held);
    if (results.empty()) return;
    key = key_of(capture, results, current, at_once);
    job.inputs.reserve(capture.nodes().size());
    for (const Node* node : capture.nodes()) {
      if (node->is_stored()) job.inputs.push_back(node->buffer());
    }
    if (current.plan.backend.in_place && current.plan.allows("donate_inputs")) lend_dying_inputs(capture, results, job);
    for (const ValueId result : results) job.results.push_back(capture.nodes()[result]->handle());
    job.plan = graph_cache().find(key);
    if (job.plan != nullptr) return;
    graph = capture.to_graph(Prim::Input);
    graph.outputs = std::move(results);
  }
  for (ValueId id = 0; id < graph.size(); ++id) {
    if (graph[id].is(Prim::Input)) graph.inputs.push_back(id);
  }
  AdaptivePlan::Policy policy = lazy_policy(graph, job.inputs, at_once);
  job.plan = graph_cache().insert(key, std::make_shared<AdaptivePlan>(std::move(graph), current, std::move(policy)));
}

}  // namespace

void evaluate(std::span<const Tensor> tensors, const EvaluateOptions& options) {
  bool all_stored = true;
  for (const Tensor& tensor : tensors) {
    const Node& node = Node::of(tensor);
    all_stored = all_stored && node.is_stored();
    if (node.trace == 0) continue;
    throw TraceError(fmt::format(
        "compile: the value of {} {} was read while tracing, but it is only known when the plan runs. Return it from "
        "the compiled function, and read it there",
        name_of(node), to_string(node.type)));
  }
  if (all_stored) return;
  Job job;
  prepare_job(tensors, options, job);
  if (job.plan == nullptr) return;
  std::vector<BufferPtr> values(job.results.size());
  job.plan->run(job.inputs, values);
  store_values(job.results, values);
}

void evaluate(const Tensors& tensors) { evaluate(tensors, {}); }

const BufferPtr& buffer_of(const Tensor& tensor) {
  const Node& node = Node::of(tensor);
  if (!node.is_stored()) evaluate(std::span(&tensor, 1), {});
  return node.buffer();
}

const void* Tensor::read(DType expected) const {
  if (dtype() != expected) {
    Check{"read"}.fail("the tensor is {}, not {}; cast it first", to_string(type_of(*this)), expected);
  }
  const Buffer& buffer = *buffer_of(*this);
  if (buffer.on_host() || thread_state.run.observer == nullptr) return buffer.data();
  const double start = now_ms();
  const void* elements = buffer.data();
  thread_state.run.observer->on_kernel({"CopyToHost", to_string(type_of(*this))}, start, now_ms() - start);
  return elements;
}

SegmentCache::SegmentCache() : graphs_(std::make_unique<GraphCache>()) {}
SegmentCache::~SegmentCache() = default;

SegmentCache::Scope::Scope(const SegmentCache& cache)
    : outer_(std::exchange(thread_state.segments, cache.graphs_.get())) {}
SegmentCache::Scope::~Scope() { thread_state.segments = outer_; }

}  // namespace weft
