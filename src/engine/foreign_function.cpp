#include "engine/foreign_function.h"

#include <algorithm>

#include "core/block_pool.h"
#include "core/check.h"
#include "engine/specialization.h"

namespace weft {
namespace {

/// Bounds the map of traces. The plan caches evict the recordings long before there are this many.
constexpr std::size_t kMostForeignTraces = 4096;

/// Turns the constants into further arguments, and returns their values.
Tensors lift_constants(TracedGraph& traced, std::size_t arguments) {
  Tensors constants;
  for (ValueId id = 0; id < traced.graph.size(); ++id) {
    GraphNode& node = traced.graph[id];
    if (!node.is(Prim::Constant)) continue;
    traced.sources.push_back({TraceSource::Argument, arguments + constants.size()});
    traced.graph.inputs.push_back(id);
    constants.push_back(from_buffer(node.type, node.constant));
    node = {{Prim::Input, node.type}};
  }
  return constants;
}

PlanKey structure_of(const TracedGraph& traced, const Fingerprint& call, const Ints& weights) {
  const Graph& graph = traced.graph;
  PlanKey words(weights.begin(), weights.end());
  for (const std::vector<ValueId>* list : {&graph.inputs, &graph.outputs}) {
    words.push_back(-1);
    words.insert(words.end(), list->begin(), list->end());
  }
  for (const TraceSource& source : traced.sources) {
    const void* variable = source.kind == TraceSource::VariableValue ? source.variable.id() : nullptr;
    words.insert(words.end(),
                 {source.kind, static_cast<std::int64_t>(source.argument), reinterpret_cast<std::intptr_t>(variable)});
  }
  for (const Variable& variable : traced.assigned) words.push_back(reinterpret_cast<std::intptr_t>(variable.id()));
  for (const GraphNode& node : graph.nodes) {
    words.push_back(-1 - std::ssize(node.inputs));
    words.insert(words.end(), node.inputs.begin(), node.inputs.end());
    append_key(node, words);
  }
  const Fingerprint print = Fingerprint(call).add(words);
  return {static_cast<std::int64_t>(print.low), static_cast<std::int64_t>(print.high)};
}

AdaptivePlan::Policy foreign_policy(const TracedGraph& traced, std::size_t arguments, const Ints& weights) {
  std::vector<bool> is_weight(arguments);
  for (const std::int64_t position : weights) is_weight.at(position) = true;
  AdaptivePlan::Policy policy = policy_for(traced);
  policy.weights.resize(traced.sources.size());
  for (std::size_t i = 0; i < traced.sources.size(); ++i) {
    const TraceSource& source = traced.sources[i];
    if (source.kind != TraceSource::Argument || traced.graph[traced.graph.inputs[i]].dtype() == DType::String) continue;
    policy.weights[i] = source.argument >= arguments || is_weight[source.argument];
  }
  policy.steady = policy.weights;
  return policy;
}

Tensors record_again(const TracedGraph& traced, const Tensors& arguments) {
  const Graph& graph = traced.graph;
  Tensors values(graph.nodes.size());
  for (std::size_t i = 0; i < graph.inputs.size(); ++i) values[graph.inputs[i]] = arguments[traced.sources[i].argument];
  const auto values_of = [&](const std::vector<ValueId>& ids) {
    Tensors found;
    for (const ValueId id : ids) found.push_back(values[id]);
    return found;
  };
  for (ValueId id = 0; id < graph.size(); ++id) {
    if (!values[id].defined()) values[id] = record(graph[id], values_of(graph[id].inputs));
  }
  return values_of(graph.outputs);
}

Fingerprint types_of(const Tensors& arguments) {
  Fingerprint types = Fingerprint::start().add(key_of_call({}));
  for (const Tensor& argument : arguments) {
    const auto& [shape, dtype] = type_of(argument);
    types.add(shape.rank() << 8 | static_cast<int>(dtype));
    for (const std::int64_t size : shape) types.add(size);
  }
  return types;
}

}  // namespace

struct ForeignFunction::Recording final : CacheEntry {
  Footprint footprint() const override {
    return planned != nullptr ? planned->footprint() : Footprint{.code = inlined.graph.bytes()};
  }

  std::shared_ptr<Specialization> planned;
  TracedGraph inlined;
  /// Those of the last trace with this structure.
  Tensors constants;
};

// Its arena is idle now. Trimming the pool returns that memory at once, as users expect when they destroy a model.
ForeignFunction::~ForeignFunction() { trim_block_pool(); }

bool ForeignFunction::can_run() const { return kind_ == Kind::Inline || !must_inline(); }

std::optional<Tensors> ForeignFunction::call(Tensors arguments) {
  const auto trace = traces_.find(types_of(arguments));
  const std::shared_ptr<Recording> recording = trace != traces_.end() ? recordings_.find(trace->second) : nullptr;
  if (recording == nullptr || !can_run()) return std::nullopt;
  arguments.insert(arguments.end(), recording->constants.begin(), recording->constants.end());
  return kind_ == Kind::Inline ? record_again(recording->inlined, arguments)
                               : Specialization::call_later(recording->planned, std::move(arguments));
}

ForeignFunction::Tracer::Tracer(const Tensors& arguments) {
  for (std::size_t i = 0; i < arguments.size(); ++i) placeholders_.push_back(trace_.argument(i, arguments[i]));
}

void ForeignFunction::Tracer::finish(ForeignFunction& function, const Tensors& outputs, const Ints& weights) {
  TracedGraph traced = trace_.finish(outputs);
  Tensors constants = lift_constants(traced, placeholders_.size());
  const Fingerprint call = types_of(placeholders_);
  const PlanKey structure = structure_of(traced, call, weights);

  std::shared_ptr<Recording> recording = function.recordings_.find(structure);
  if (recording == nullptr) {
    recording = std::make_shared<Recording>();
    if (function.kind_ == Kind::Inline) {
      const auto has_state = [](const TraceSource& source) { return source.kind != TraceSource::Argument; };
      Check{"trace"}(traced.assigned.empty() && std::none_of(traced.sources.begin(), traced.sources.end(), has_state),
                     "an inline function cannot use variables or random numbers");
      recording->inlined = std::move(traced);
    } else {
      AdaptivePlan::Policy policy = foreign_policy(traced, placeholders_.size(), weights);
      recording->planned = std::make_shared<Specialization>(std::move(traced), std::move(policy));
    }
    function.recordings_.insert(structure, recording);
  }
  recording->constants = std::move(constants);
  if (function.traces_.size() >= kMostForeignTraces) function.forget();
  function.traces_[call] = structure;
}

}  // namespace weft
