#include "engine/trace.h"

#include <unordered_set>

#include "engine/capture.h"
#include "engine/record.h"
#include "engine/thread_state.h"
#include "engine/variable_state.h"

namespace weft {
namespace {
std::atomic<std::uint32_t> traces_so_far = 0;
}

std::uint32_t next_trace_id() { return ++traces_so_far; }

PlanKey key_of_call(const Tensors& arguments) {
  PlanKey key{reinterpret_cast<std::intptr_t>(&settings())};
  for (const Tensor& argument : arguments) append_key({Prim::Input, type_of(argument)}, key);
  return key;
}

Trace::Trace(Stages stages) : id_(next_trace_id()), stages_(stages), outer_(std::exchange(thread_state.trace, this)) {}
Trace::~Trace() { thread_state.trace = outer_; }

Tensor Trace::add_placeholder(const TensorType& type, TraceSource source, Tensor example) {
  Tensor tensor = Node::pending({Prim::Input, type}, {});
  Node::of(tensor).trace = id_;
  positions_.emplace(&Node::of(tensor), placeholders_.size());
  placeholders_.push_back({tensor, std::move(source), std::move(example)});
  return tensor;
}

Tensor Trace::argument(std::size_t index, const Tensor& example) {
  return add_placeholder(type_of(example), {TraceSource::Argument, index}, example);
}

Tensor Trace::read(const Variable& variable) {
  VariableState& state = VariableState::of(variable);
  Tensor& value = variables_[variable.id()].value;
  if (!value.defined()) value = add_placeholder(state.type, {TraceSource::VariableValue, 0, variable}, state.load());
  return value;
}

void Trace::assign(const Variable& variable, Tensor value) {
  VariableSlot& slot = variables_[variable.id()];
  slot.value = std::move(value);
  if (!std::exchange(slot.assigned, true)) assigned_.push_back(variable);
}

Tensor Trace::random_key() { return add_placeholder({{4}, DType::Int32}, {TraceSource::RandomKey}, {}); }

Tensors Trace::call(std::shared_ptr<StagePlan> stage, const Tensors& inputs) {
  Call call{{std::move(stage)}};
  for (const TraceSource& source : call.stage->sources) {
    const Tensor input = source.kind == TraceSource::Argument    ? inputs[source.argument]
                         : source.kind == TraceSource::RandomKey ? random_key()
                                                                 : read(source.variable);
    call.inputs.push_back(positions_.at(&Node::of(input)));
  }
  call.first_result = placeholders_.size();
  auto type = call.stage->plan.output_types().begin();
  Tensors results = call.stage->known_results;
  for (Tensor& result : results) {
    if (!result.defined()) result = add_placeholder(*type++, {TraceSource::StageResult}, {});
  }
  call.end_of_results = placeholders_.size();
  calls_.push_back(std::move(call));
  return results;
}

Graph Trace::graph_of(const Tensors& outputs, std::vector<std::size_t>& inputs) const {
  const Capture capture(outputs);
  Graph graph = capture.to_graph(Prim::Constant);
  for (const Node* node : capture.nodes()) {
    if (node->is(Prim::Input) && !node->is_stored() && node->trace != id_) {
      throw TraceError("compile: the function uses a tensor that was left over from tracing another call");
    }
  }
  for (std::size_t i = 0; i < placeholders_.size(); ++i) {
    const Node& node = Node::of(placeholders_[i].tensor);
    if (node.slot >= graph.size() || capture.nodes()[node.slot] != &node) continue;
    graph.inputs.push_back(node.slot);
    inputs.push_back(i);
  }
  for (const Tensor& output : outputs) graph.outputs.push_back(Node::of(output).slot);
  return graph;
}

StageCalls Trace::calls_for(const std::vector<std::size_t>& inputs, std::vector<std::size_t>& operands) const {
  std::vector<bool> needed(placeholders_.size());
  for (const std::size_t input : inputs) needed[input] = true;
  std::vector<const Call*> kept;
  for (auto call = calls_.rbegin(); call != calls_.rend(); ++call) {
    const auto end = needed.begin() + call->end_of_results;
    if (std::find(needed.begin() + call->first_result, end, true) == end) continue;
    kept.push_back(&*call);
    for (const std::size_t input : call->inputs) needed[input] = true;
  }

  std::vector<std::size_t> number(placeholders_.size());
  for (std::size_t i = 0; i < placeholders_.size(); ++i) {
    if (!needed[i] || placeholders_[i].source.kind == TraceSource::StageResult) continue;
    number[i] = operands.size();
    operands.push_back(i);
  }
  const auto renumber = [&](std::vector<std::size_t> positions) {
    for (std::size_t& position : positions) position = number[position];
    return positions;
  };
  StageCalls stages;
  std::size_t next = operands.size();
  for (auto call = kept.rbegin(); call != kept.rend(); ++call) {
    stages.calls.push_back({(*call)->stage, renumber((*call)->inputs)});
    for (std::size_t i = (*call)->first_result; i < (*call)->end_of_results; ++i) number[i] = next++;
  }
  stages.graph_inputs = renumber(inputs);
  return stages;
}

Tensor Trace::value_now(const Tensor& tensor) {
  if (!is_traced(tensor)) return tensor;
  std::vector<std::size_t> inputs, operands;
  AdaptivePlan plan(graph_of({tensor}, inputs), settings(), {});
  const StageCalls stages = calls_for(inputs, operands);
  Tensors examples;
  std::vector<BufferPtr> buffers;
  for (const std::size_t operand : operands) {
    Tensor& example = placeholders_[operand].example;
    if (!example.defined()) example = draw_random_key();
    buffers.push_back(buffer_of(examples.emplace_back(example)));
  }
  stages.check(examples);
  BufferPtr value;
  plan.run(stages.run(std::move(buffers)), {&value, 1});
  return from_buffer(type_of(tensor), std::move(value));
}

TracedGraph Trace::finish(Tensors results) {
  for (const Variable& variable : assigned_) results.push_back(variables_[variable.id()].value);
  std::vector<std::size_t> inputs, operands;
  TracedGraph traced{.graph = graph_of(results, inputs), .assigned = assigned_};
  traced.stages = calls_for(inputs, operands);
  for (const std::size_t operand : operands) traced.sources.push_back(placeholders_[operand].source);
  return traced;
}

AdaptivePlan::Policy policy_for(const TracedGraph& traced) {
  std::unordered_set<const void*> assigned;
  for (const Variable& variable : traced.assigned) assigned.insert(variable.id());
  const auto is_weight = [&](const TraceSource& source) {
    // In a training step, a scalar that is only read is a setting such as the learning rate, which is meant to change.
    return source.kind == TraceSource::VariableValue && !assigned.contains(source.variable.id()) &&
           source.variable.dtype() != DType::String && (assigned.empty() || source.variable.shape().rank() > 0);
  };
  AdaptivePlan::Policy policy{.optimize_at_once = true};
  for (const std::size_t input : traced.stages.graph_inputs) {
    policy.weights.push_back(input < traced.sources.size() && is_weight(traced.sources[input]));
  }
  policy.steady = policy.weights;
  return policy;
}

}  // namespace weft
