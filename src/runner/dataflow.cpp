#include "runner/dataflow.h"

#include <set>

#include "core/check.h"
#include "core/text.h"
#include "runner/dependency_order.h"
#include "weft/limits.h"

namespace weft::runner {

/// Slots are numbered as they are met, so that a small part of a large graph makes a small program.
class DataflowScheduler {
 public:
  DataflowScheduler(const Dataflow& graph, const std::map<int, bool>& answers)
      : graph_(graph), answers_(answers), slots_(graph.values_.size(), -1), is_fed_(graph.values_.size()) {}

  GraphProgram schedule(const std::vector<int>& inputs, const std::vector<int>& outputs) {
    for (const int value : inputs) {
      if (is_fed_[value]) fail("two inputs stand for '{}'", graph_.name_of(value));
      is_fed_[value] = true;
      program_.inputs.push_back(slot_of(value));
    }
    const std::vector<int> order = dependency_order(
        static_cast<int>(graph_.nodes_.size()), producers_of(outputs),
        [this](int node) { return producers_of(graph_.nodes_[node].inputs); },
        [this](int node) { return fmt::format("node '{}'", graph_.nodes_[node].op->name()); });
    if (!missing_.empty())
      fail("the outputs need inputs that are missing: {}", join({missing_.begin(), missing_.end()}));
    program_.frames.resize(1);
    for (const int node : order) emit(graph_.nodes_[node]);
    for (const int value : outputs) {
      program_.outputs.push_back(slot_to_read(value));
      program_.output_names.push_back(value == Dataflow::kAbsent ? "" : graph_.name_of(value));
    }
    mark_last_reads();
    return std::move(program_);
  }

 private:
  /// The value that `value` is an alias of under `answers_`. Absent if the answer to a condition is missing.
  int chosen(int value) {
    for (int hops = 0; value != Dataflow::kAbsent && !is_fed_[value] && graph_.values_[value].condition >= 0; ++hops) {
      const Dataflow::ValueDef& choice = graph_.values_[value];
      if (hops > graph_.value_count()) fail("the graph has a cycle through '{}'", choice.name);
      const auto answer = answers_.find(choice.condition);
      if (answer == answers_.end()) missing_.insert(graph_.name_of(choice.condition));
      value = answer == answers_.end() ? Dataflow::kAbsent : answer->second ? choice.if_true : choice.if_false;
    }
    return value;
  }

  std::vector<int> producers_of(const std::vector<int>& values) {
    std::vector<int> producers;
    for (const int named : values) {
      const int value = chosen(named);
      if (value == Dataflow::kAbsent || is_fed_[value]) continue;
      if (graph_.is_made(value)) {
        producers.push_back(graph_.values_[value].node);
      } else {
        missing_.insert(graph_.name_of(value));
      }
    }
    return producers;
  }

  int slot_of(int value) {
    if (slots_[value] < 0) slots_[value] = program_.slot_count++;
    return slots_[value];
  }

  int slot_to_read(int named) {
    if (const int value = chosen(named); value != Dataflow::kAbsent) return slot_of(value);
    if (absent_slot_ < 0) {
      absent_slot_ = program_.slot_count++;
      instructions().push_back({.op = constant_operator("", Value::token()), .outputs = {{0, absent_slot_}}});
    }
    return absent_slot_;
  }

  void emit(const Dataflow::NodeDef& node) {
    Instruction instruction{.op = node.op};
    for (const int value : node.inputs) instruction.inputs.push_back({slot_to_read(value)});
    for (int position = 0; position < std::ssize(node.outputs); ++position) {
      const int value = node.outputs[position];
      if (value != Dataflow::kAbsent && !is_fed_[value]) instruction.outputs.push_back({position, slot_of(value)});
    }
    instructions().push_back(std::move(instruction));
  }

  /// Marks the last read of each slot. Results that nothing reads are dropped, since holding a tensor would have it
  /// computed.
  void mark_last_reads() {
    std::vector<bool> is_read(program_.slot_count);
    for (const int slot : program_.outputs) is_read[slot] = true;
    for (auto instruction = instructions().rbegin(); instruction != instructions().rend(); ++instruction) {
      std::erase_if(instruction->outputs, [&](const Instruction::Output& output) { return !is_read[output.slot]; });
      for (auto input = instruction->inputs.rbegin(); input != instruction->inputs.rend(); ++input) {
        input->is_last = !is_read[input->slot];
        is_read[input->slot] = true;
      }
    }
    for (int& slot : program_.inputs) {
      if (!is_read[slot]) slot = -1;
    }
  }

  std::vector<Instruction>& instructions() { return program_.frames[0].instructions; }

  const Dataflow& graph_;
  const std::map<int, bool>& answers_;
  /// Both are indexed by the number of a value.
  std::vector<int> slots_;
  std::vector<bool> is_fed_;
  int absent_slot_ = -1;
  std::set<std::string> missing_;
  GraphProgram program_;
};

int Dataflow::add_value(std::string name) {
  values_.push_back({.name = std::move(name)});
  return value_count() - 1;
}

int Dataflow::add_constant(std::string name, Tensor value) {
  const int result = add_value(name);
  add_node(constant_operator(std::move(name), std::move(value)), {}, {result});
  return result;
}

Dataflow::ValueDef& Dataflow::not_yet_made(int value) {
  if (is_made(value)) fail("two nodes make '{}'", name_of(value));
  return values_[value];
}

void Dataflow::add_node(OperatorPtr op, std::vector<int> inputs, std::vector<int> outputs) {
  if (std::ssize(nodes_) >= limits().model_nodes) {
    fail("the model has more than {} nodes (limits().model_nodes)", limits().model_nodes);
  }
  for (const int value : outputs) {
    if (value != kAbsent) not_yet_made(value).node = static_cast<int>(nodes_.size());
  }
  nodes_.push_back({std::move(op), std::move(inputs), std::move(outputs)});
}

void Dataflow::add_choice(int condition, int if_true, int if_false, int result) {
  ValueDef& choice = not_yet_made(result);
  choice.condition = condition;
  choice.if_true = if_true;
  choice.if_false = if_false;
  values_[condition].is_condition = true;
}

GraphProgram Dataflow::schedule(const std::vector<int>& inputs, const std::vector<int>& outputs,
                                const std::map<int, bool>& answers) const {
  return DataflowScheduler(*this, answers).schedule(inputs, outputs);
}

}  // namespace weft::runner
