#include "converter/recorder.h"

#include <unordered_set>

#include "converter/tokens.h"
#include "core/check.h"
#include "engine/record.h"
#include "engine/trace.h"
#include "engine/variable_state.h"

namespace weft::converter {
namespace {

class Recorder final : public RecordListener {
 public:
  void on_record(const Operation& op, std::span<const Tensor> inputs, const Tensor& output) override {
    recorded_.emplace(&Node::of(output), Recorded{op, {inputs.begin(), inputs.end()}, output});
  }

  void on_variable_read(const Variable& variable, const Tensor& value) override {
    if (Node::of(value).is(Prim::Input)) variables_.emplace(&Node::of(value), variable);
  }

  Graph finish(const Tensors& inputs, const Tensors& outputs, const std::vector<Variable>& assigned) {
    for (const Variable& variable : assigned) assigned_.insert(variable.id());
    for (const Tensor& input : inputs) ids_[&Node::of(input)] = graph_.add_input(type_of(input));
    for (const Tensor& output : outputs) graph_.outputs.push_back(add(output));
    return std::move(graph_);
  }

 private:
  struct Recorded {
    Operation op;
    Tensors inputs;
    /// Keeps the node's address from being used again.
    Tensor output;
  };

  /// The op that made the value, and its inputs. Null for a leaf. An op that was recorded while listeners were paused
  /// is read from its node.
  std::pair<const Operation*, std::span<const Tensor>> source_of(const Tensor& value) const {
    const Node& node = Node::of(value);
    const auto found = recorded_.find(&node);
    if (value.size() == 0 && !node.is(Prim::Loop)) return {};
    if (found != recorded_.end()) {
      const auto& [op, inputs, output] = found->second;
      return {&op, op.is(Prim::Random) ? std::span<const Tensor>() : inputs};
    }
    if (!is_traced(value) || node.is(Prim::Input)) return {};
    return {&node, node.inputs};
  }

  ValueId add_leaf(const Tensor& value) {
    const auto found = variables_.find(&Node::of(value));
    if (found == variables_.end()) return graph_.add_constant(type_of(value), buffer_of(value));
    const Variable& variable = found->second;
    if (assigned_.contains(variable.id())) throw TraceError("it keeps state from one call to the next");
    return graph_.add_constant(type_of(value), buffer_of(VariableState::of(variable).load()));
  }

  ValueId add(const Tensor& root) {
    std::vector<std::pair<Tensor, std::size_t>> path = {{root, 0}};
    while (!path.empty()) {
      const Tensor value = path.back().first;
      const std::size_t next = path.back().second++;
      const auto [op, inputs] = source_of(value);
      if (ids_.contains(&Node::of(value))) {
        path.pop_back();
      } else if (next < inputs.size()) {
        path.emplace_back(inputs[next], 0);
      } else {
        std::vector<ValueId> operands;
        for (const Tensor& input : inputs) operands.push_back(ids_.at(&Node::of(input)));
        ids_[&Node::of(value)] = op != nullptr ? graph_.add(*op, std::move(operands)) : add_leaf(value);
      }
    }
    return ids_.at(&Node::of(root));
  }

  std::unordered_map<const Node*, Recorded> recorded_;
  std::unordered_map<const Node*, Variable> variables_;
  std::unordered_set<const void*> assigned_;
  std::unordered_map<const Node*, ValueId> ids_;
  Graph graph_;
};

}  // namespace

Graph record_function(const CompiledFunction::Body& function, const std::vector<TensorType>& inputs) {
  const PauseListeners unseen;
  Trace trace(Trace::Stages::Inline);
  Tensors placeholders;
  for (const TensorType& type : inputs)
    placeholders.push_back(trace.argument(placeholders.size(), Node::pending({Prim::Input, type}, {})));
  Recorder recorder;
  TokenRecorder tokens;
  Tensors outputs;
  try {
    outputs = function(placeholders);
  } catch (const TraceError&) {
    throw TraceError("it reads values that depend on its inputs, as loops, conditions and ops on text can");
  }
  const PauseListeners finished;
  return recorder.finish(placeholders, outputs, trace.assigns() ? trace.finish({}).assigned : std::vector<Variable>());
}

}  // namespace weft::converter
