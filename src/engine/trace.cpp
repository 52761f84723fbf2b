#include "engine/trace.h"

#include "engine/adaptive_plan.h"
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

Trace::Trace() : id_(next_trace_id()) { thread_state.trace = this; }
Trace::~Trace() { thread_state.trace = nullptr; }

Tensor Trace::add_placeholder(const TensorType& type, TraceSource source, Tensor example) {
  Tensor tensor = Node::pending({Prim::Input, type}, {});
  Node::of(tensor).trace = id_;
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

Graph Trace::graph_of(const Tensors& outputs, std::vector<Placeholder*>& used) {
  const Capture capture(outputs);
  Graph graph = capture.to_graph(Prim::Constant);
  for (const Node* node : capture.nodes()) {
    if (node->is(Prim::Input) && !node->is_stored() && node->trace != id_) {
      throw TraceError("compile: the function uses a tensor that was left over from tracing another call");
    }
  }
  for (Placeholder& placeholder : placeholders_) {
    const Node& node = Node::of(placeholder.tensor);
    if (node.slot >= graph.size() || capture.nodes()[node.slot] != &node) continue;
    graph.inputs.push_back(node.slot);
    used.push_back(&placeholder);
  }
  for (const Tensor& output : outputs) graph.outputs.push_back(Node::of(output).slot);
  return graph;
}

Tensor Trace::value_now(const Tensor& tensor) {
  if (!is_traced(tensor)) return tensor;
  std::vector<Placeholder*> used;
  AdaptivePlan plan(graph_of({tensor}, used), settings(), {});
  std::vector<BufferPtr> inputs;
  for (Placeholder* placeholder : used) {
    if (!placeholder->example.defined()) placeholder->example = draw_random_key();
    inputs.push_back(buffer_of(placeholder->example));
  }
  BufferPtr value;
  plan.run(inputs, {&value, 1});
  return from_buffer(type_of(tensor), std::move(value));
}

TracedGraph Trace::finish(Tensors results) {
  for (const Variable& variable : assigned_) results.push_back(variables_[variable.id()].value);
  std::vector<Placeholder*> used;
  TracedGraph traced{.graph = graph_of(results, used), .assigned = assigned_};
  for (const Placeholder* placeholder : used) traced.sources.push_back(placeholder->source);
  return traced;
}

}  // namespace weft
