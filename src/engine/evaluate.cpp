#include "engine/evaluate.h"

#include "core/check.h"
#include "engine/adaptive_plan.h"
#include "engine/capture.h"
#include "engine/plan_cache.h"
#include "engine/record.h"
#include "engine/thread_state.h"

namespace weft {

class GraphCache : public PlanCache<AdaptivePlan> {
 public:
  GraphCache() : PlanCache(512) {}
};

namespace {

// Pending work, copied out from under the graph lock.
struct Job {
  std::shared_ptr<AdaptivePlan> plan;
  std::vector<BufferPtr> inputs;
  Tensors results;
};

GraphCache& graph_cache() {
  static auto& shared = *new GraphCache;
  return thread_state.segments != nullptr ? *thread_state.segments : shared;
}

// The roots, and the values that would otherwise be computed again for whoever else holds them.
std::vector<ValueId> choose_results(const Capture& capture, std::span<const Tensor> roots, bool store_held) {
  constexpr int kRoot = -1;
  std::vector<int> inner_uses(capture.nodes().size());
  for (const Node* node : capture.nodes()) {
    for (const Tensor& input : node->inputs) ++inner_uses[Node::of(input).slot];
  }
  for (const Tensor& root : roots) inner_uses[Node::of(root).slot] = kRoot;
  std::vector<ValueId> results;
  for (Node* node : capture.nodes()) {
    const int uses = inner_uses[node->slot];
    if (node->is_stored() || node->handle_count() <= uses) continue;
    if (uses == kRoot || store_held || std::exchange(node->computed_before, true)) results.push_back(node->slot);
  }
  return results;
}

bool is_model_weight(const Buffer& buffer) { return buffer.is_constant(); }

Job prepare_job(std::span<const Tensor> roots, const EvaluateOptions& options) {
  const Settings& current = settings();
  const bool at_once = thread_state.always_plan || thread_state.segments != nullptr;
  const Capture capture(roots);
  Job job;
  std::vector<ValueId> results = choose_results(capture, roots, options.store_held);
  if (results.empty()) return job;

  PlanKey key;
  key.reserve(16 + 12 * capture.nodes().size());
  key.assign({reinterpret_cast<std::intptr_t>(&current), at_once, static_cast<std::int64_t>(results.size())});
  job.inputs.reserve(capture.nodes().size());
  key.insert(key.end(), results.begin(), results.end());
  for (const Node* node : capture.nodes()) {
    if (node->is_stored()) {
      const bool constant = is_model_weight(*node->buffer());
      key.push_back(-1 - static_cast<std::int64_t>(node->dtype()));
      key.push_back(constant ? static_cast<std::int64_t>(node->buffer()->id()) : 0);
      key.push_back(node->shape().rank());
      key.insert(key.end(), node->shape().begin(), node->shape().end());
      if (!constant) job.inputs.push_back(node->buffer());
    } else {
      append_key(*node, key);
      key.push_back(static_cast<std::int64_t>(node->inputs.size()));
      for (const Tensor& input : node->inputs) key.push_back(Node::of(input).slot);
    }
  }
  for (const ValueId result : results) job.results.push_back(capture.nodes()[result]->handle());

  job.plan = graph_cache().find(key);
  if (job.plan == nullptr) {
    Graph graph = capture.to_graph(is_model_weight);
    for (ValueId id = 0; id < graph.size(); ++id) {
      if (graph[id].is(Prim::Input)) graph.inputs.push_back(id);
    }
    graph.outputs = std::move(results);
    AdaptivePlan::Policy policy{.weights = find_weight_inputs(graph), .optimize_at_once = at_once};
    // The float scalars in a segment of a model are nearly always those that its ops make anew on each run.
    for (std::size_t i = 0; i < graph.inputs.size() && thread_state.segments != nullptr; ++i) {
      policy.steady.push_back(policy.weights[i] && graph[graph.inputs[i]].type == TensorType{});
    }
    job.plan = graph_cache().insert(key, std::make_shared<AdaptivePlan>(std::move(graph), current, std::move(policy)));
  }
  return job;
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
  const Job job = prepare_job(tensors, options);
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
