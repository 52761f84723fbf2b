#include "engine/loop_trace.h"

#include "core/check.h"
#include "engine/record.h"
#include "engine/settings.h"
#include "engine/thread_state.h"
#include "engine/trace.h"

namespace weft {
namespace {

Fingerprint fingerprint_of(const Graph& body) {
  std::vector<std::int64_t> key(body.inputs.begin(), body.inputs.end());
  key.push_back(-1);
  key.insert(key.end(), body.outputs.begin(), body.outputs.end());
  for (const GraphNode& node : body.nodes) {
    key.push_back(-1 - std::ssize(node.inputs));
    key.insert(key.end(), node.inputs.begin(), node.inputs.end());
    append_key(node, key);
  }
  return Fingerprint::start().add(key);
}

}  // namespace

bool LoopTrace::is_wanted() {
  const Settings& current = settings();
  return current.plan.backend.loops && current.plan.optimize && !current.flags.debug &&
         current.plan.allows("roll_loops");
}

void LoopTrace::refuse_in_step(std::string_view what) {
  if (thread_state.loop != nullptr) throw TraceError(fmt::format("the step of a loop cannot {}", what));
}

LoopTrace::LoopTrace() : id_(next_trace_id()), outer_(std::exchange(thread_state.loop, this)) {}

LoopTrace::~LoopTrace() {
  if (thread_state.loop == this) thread_state.loop = outer_;
}

Tensor LoopTrace::placeholder(const TensorType& type) const {
  if (type.dtype == DType::String || type.elements() == 0)
    throw TraceError("a loop cannot carry strings or empty tensors");
  Tensor tensor = Node::pending({Prim::Input, type}, {});
  Node::of(tensor).trace = id_;
  return tensor;
}

Tensor LoopTrace::state(const Tensor& initial) {
  states_.push_back({placeholder(type_of(initial)), [initial] { return initial; }});
  return states_.back().tensor;
}

Tensor LoopTrace::row(const Tensor& sequence) {
  return row({sequence.shape().drop_first(1), sequence.dtype()}, [sequence] { return sequence; });
}

Tensor LoopTrace::row(const TensorType& type, std::function<Tensor()> sequence) {
  rows_.push_back({placeholder(type), std::move(sequence)});
  return rows_.back().tensor;
}

bool LoopTrace::is_in_step(const Tensor& value) const { return Node::of(value).trace == id_; }

// No other thread can reach the nodes of the step, so this needs no lock.
void LoopTrace::add_nodes(const Tensors& roots) {
  std::vector<std::pair<const Tensor*, std::size_t>> path;
  for (const Tensor& root : roots) {
    for (path.emplace_back(&root, 0); !path.empty();) {
      const Tensor& tensor = *path.back().first;
      const Node& node = Node::of(tensor);
      const std::size_t next = path.back().second++;
      if (values_.contains(&node)) {
        path.pop_back();
      } else if (!is_in_step(tensor)) {
        if (node.trace > id_) throw TraceError("a loop uses a tensor that was left over from another");
        values_[&node] = body_->add({Prim::Input, node.type}, {});
        invariants_.push_back(tensor);
      } else if (next < node.inputs.size()) {
        path.emplace_back(&node.inputs[next], 0);
      } else {
        std::vector<ValueId> inputs;
        for (const Tensor& input : node.inputs) inputs.push_back(value_of(input));
        values_[&node] = body_->add(node, std::move(inputs));
      }
    }
  }
}

void LoopTrace::close(const Tensors& next_states, const Tensors& outputs) {
  thread_state.loop = outer_;
  body_ = std::make_shared<Graph>();
  for (std::size_t i = 0; i < states_.size(); ++i) {
    if (type_of(next_states.at(i)) != type_of(states_[i].tensor))
      throw TraceError("a state of a loop changes its type");
    roots_.push_back(states_[i].tensor);
  }
  roots_.insert(roots_.end(), next_states.begin(), next_states.end());
  roots_.insert(roots_.end(), outputs.begin(), outputs.end());
  add_nodes(roots_);

  std::erase_if(rows_, [&](const Placeholder& row) { return !values_.contains(&Node::of(row.tensor)); });
  for (const std::vector<Placeholder>* list : {&states_, &rows_}) {
    for (const Placeholder& input : *list) {
      body_->inputs.push_back(value_of(input.tensor));
      operands_.push_back(input.operand());
    }
  }
  for (const Tensor& invariant : invariants_) {
    body_->inputs.push_back(value_of(invariant));
    operands_.push_back(invariant);
  }
  for (const Tensor& next : next_states) body_->outputs.push_back(value_of(next));
}

ValueId LoopTrace::value_of(const Tensor& value) const { return values_.at(&Node::of(value)); }

void LoopTrace::run(std::int64_t steps, bool reverse) {
  const LoopAttrs attrs{
      body_, fingerprint_of(*body_), static_cast<int>(states_.size()), static_cast<int>(rows_.size()), steps, reverse};
  loop_ = record({Prim::Loop, {}, attrs}, operands_);
}

Tensor LoopTrace::result(const Tensor& value, bool stacked) const {
  for (std::size_t i = 0; i < rows_.size() && stacked; ++i) {
    if (&Node::of(rows_[i].tensor) == &Node::of(value)) return operands_[states_.size() + i];
  }
  const Shape shape = stacked ? Shape{Node::of(loop_).as<LoopAttrs>().steps}.append(value.shape()) : value.shape();
  return record({Prim::LoopResult, {shape, value.dtype()}, LoopResultAttrs{value_of(value), stacked}}, {loop_});
}

}  // namespace weft
