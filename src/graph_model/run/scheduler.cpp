#include "graph_model/run/scheduler.h"

#include <unordered_map>

#include "core/check.h"
#include "graph_model/run/node_operator.h"
#include "runner/dependency_order.h"
#include "weft/limits.h"

namespace weft::tf {
namespace {

enum class FlowRole : std::uint8_t { Plain, Merge, Enter, Exit, NextIteration };

FlowRole flow_role(std::string_view op) {
  if (op.starts_with("Ref")) op.remove_prefix(3);
  if (op == "Merge") return FlowRole::Merge;
  if (op == "Enter") return FlowRole::Enter;
  if (op == "Exit") return FlowRole::Exit;
  return op == "NextIteration" ? FlowRole::NextIteration : FlowRole::Plain;
}

/// Orders the nodes so that each loop is one instruction of the frame around it, and finds the last reader of each
/// slot.
class Scheduler {
 public:
  explicit Scheduler(const NodeList& nodes) : nodes_(nodes), plans_(nodes.size()) {}

  void add_input(const std::string& name) {
    const auto [node, position] = locate(name, nullptr);
    const auto [entry, is_new] = slot_of_.emplace(slot_key(node, position), new_slot(-1));
    if (!is_new) fail("two inputs stand for '{}'", name);
    plans_[node].is_fed = true;
    program_.inputs.push_back(entry->second);
  }

  void add_argument(std::string_view name) { program_.inputs.push_back(arguments_[name] = new_slot(-1)); }

  GraphProgram finish(const std::vector<std::string>& outputs, const std::vector<std::string>& effects) {
    for (const std::string& name : effects) roots_.push_back(locate(name, nullptr).first);
    for (const std::string& name : outputs) {
      const int slot = slot_for(name, nullptr);
      if (slot < 0) fail("'{}' is not an output", name);
      program_.outputs.push_back(slot);
      if (slots_[slot].node >= 0) roots_.push_back(slots_[slot].node);
    }
    program_.output_names = outputs;
    std::vector<int> order = runner::dependency_order(
        nodes_.size(), roots_, [this](int node) { return link(node); }, [this](int node) { return describe(node); });
    assign_frames(order);
    if (scopes_.size() > 1) order = order_with_loops(order);
    emit(order);
    mark_last_reads();
    program_.slot_count = static_cast<int>(slots_.size());
    return std::move(program_);
  }

 private:
  struct NodePlan {
    Instruction instruction;
    FlowRole role = FlowRole::Plain;
    bool is_fed = false;
    /// Where it runs, and where its readers do. They differ for Enter and Exit.
    int frame = 0;
    int output_frame = 0;
  };
  struct Slot {
    /// -1 for an input.
    int node;
    Instruction::Input* last_read = nullptr;
    int last_loop = 0;
  };
  struct Scope {
    int parent = 0;
    int depth = 0;
  };

  static std::int64_t slot_key(int node, int position) { return (std::int64_t{node} << 32) + position; }

  int new_slot(int node) {
    slots_.push_back({node});
    return static_cast<int>(slots_.size()) - 1;
  }

  /// Vertices past the nodes stand for loops.
  std::string describe(int vertex) const {
    if (vertex >= nodes_.size()) return fmt::format("loop '{}'", program_.frames[vertex - nodes_.size()].name);
    return fmt::format("node '{}'", nodes_[vertex].name);
  }

  std::pair<int, int> locate(std::string_view text, const NodeDef* reader) const {
    const OutputName name = parse_output_name(text);
    const int node = nodes_.find(name.node);
    if (node < 0 && reader != nullptr) fail("node '{}' reads '{}', which is not in the graph", reader->name, text);
    if (node < 0) fail("the graph has no node '{}'", text);
    return {node, name.is_control ? -1 : output_position(nodes_[node], name)};
  }

  /// -1 for a control edge from an input, which is always there.
  int slot_for(std::string_view text, const NodeDef* reader) {
    if (const auto argument = arguments_.find(text); argument != arguments_.end()) return argument->second;
    if (text.starts_with('^') && arguments_.contains(text.substr(1)) && nodes_.find(text.substr(1)) < 0) return -1;
    const auto [node, position] = locate(text, reader);
    if (position < 0 && plans_[node].is_fed) return -1;
    const auto [entry, is_new] = slot_of_.emplace(slot_key(node, position), 0);
    if (is_new) {
      entry->second = new_slot(node);
      plans_[node].instruction.outputs.push_back({position, entry->second});
    }
    return entry->second;
  }

  bool is_back_edge(int from, int to) const {
    return plans_[to].role == FlowRole::Merge && flow_role(nodes_[from].op) == FlowRole::NextIteration;
  }

  /// Finds the node's slots, and returns the nodes that must run before it.
  std::vector<int> link(int node) {
    const NodeDef& def = nodes_[node];
    NodePlan& plan = plans_[node];
    plan.role = flow_role(def.op);
    plan.instruction.op = std::make_shared<NodeOperator>(def);
    plan.instruction.is_merge = plan.role == FlowRole::Merge;
    std::vector<int> needs;
    for (const std::string& input : def.inputs) {
      const int slot = slot_for(input, &def);
      if (slot < 0) continue;
      (input.starts_with('^') ? plan.instruction.controls : plan.instruction.inputs).push_back({slot});
      const int source = slots_[slot].node;
      if (source >= 0) (is_back_edge(source, node) ? roots_ : needs).push_back(source);
    }
    return needs;
  }

  std::vector<int> sources_of(int node) const {
    std::vector<int> sources;
    for (const auto* list : {&plans_[node].instruction.inputs, &plans_[node].instruction.controls}) {
      for (const Instruction::Input& input : *list) {
        const int source = slots_[input.slot].node;
        if (source >= 0 && !is_back_edge(source, node)) sources.push_back(source);
      }
    }
    return sources;
  }

  int entered_frame(const NodeDef& enter, int parent) {
    const Attr* name = enter.attr("frame_name");
    if (name == nullptr || name->strings.empty()) fail("node '{}' (Enter) has no frame_name", enter.name);
    const auto [entry, is_new] = frame_of_.emplace(name->strings[0], static_cast<int>(scopes_.size()));
    if (is_new) {
      scopes_.push_back({.parent = parent, .depth = scopes_[parent].depth + 1});
      program_.frames.push_back({.name = name->strings[0]});
      if (scopes_.back().depth > limits().nesting)
        fail("loops nest deeper than {} (limits().nesting)", limits().nesting);
    }
    if (scopes_[entry->second].parent != parent) fail("node '{}' enters its loop from the wrong frame", enter.name);
    return entry->second;
  }

  void assign_frames(const std::vector<int>& order) {
    scopes_.resize(1);
    program_.frames.resize(1);
    for (const int node : order) {
      NodePlan& plan = plans_[node];
      if (scopes_.size() > 1) {
        for (const int source : sources_of(node)) {
          const int frame = plans_[source].output_frame;
          if (scopes_[frame].depth > scopes_[plan.frame].depth) plan.frame = frame;
        }
      }
      plan.output_frame = plan.frame;
      if (plan.role == FlowRole::Enter) plan.output_frame = entered_frame(nodes_[node], plan.frame);
      if (plan.role == FlowRole::Exit) plan.output_frame = scopes_[plan.frame].parent;
      if (plan.frame == 0 && plan.role == FlowRole::NextIteration) {
        fail("the graph has a cycle outside any loop: {} has no Enter before it", describe(node));
      }
    }
  }

  /// The frame whose instructions may read the slot, directly or from a loop inside it.
  int home_of(int slot) const {
    const int node = slots_[slot].node;
    if (node < 0) return 0;
    return plans_[node].role == FlowRole::Exit ? plans_[node].output_frame : plans_[node].frame;
  }

  /// Orders the nodes with each loop as one vertex. An edge is lifted to the innermost frame that holds both its ends,
  /// and an end that lies in an inner loop becomes that loop.
  std::vector<int> order_with_loops(const std::vector<int>& order) const {
    const int vertices = nodes_.size() + static_cast<int>(scopes_.size());
    std::vector<std::vector<int>> needs(vertices);
    for (const int node : order) {
      for (const int source : sources_of(node)) {
        std::pair<int, int> ends[] = {{source, plans_[source].frame}, {node, plans_[node].frame}};
        while (ends[0].second != ends[1].second) {
          auto& [vertex, frame] = ends[scopes_[ends[0].second].depth > scopes_[ends[1].second].depth ? 0 : 1];
          vertex = nodes_.size() + frame;
          frame = scopes_[frame].parent;
        }
        needs[ends[1].first].push_back(ends[0].first);
      }
    }
    std::vector<int> roots = order;
    for (int frame = 1; frame < scopes_.size(); ++frame) roots.push_back(nodes_.size() + frame);
    return runner::dependency_order(
        vertices, roots, [&](int vertex) { return std::move(needs[vertex]); },
        [this](int vertex) { return describe(vertex); });
  }

  void emit(const std::vector<int>& order) {
    for (const int vertex : order) {
      if (vertex >= nodes_.size()) {
        const int frame = vertex - nodes_.size();
        program_.frames[scopes_[frame].parent].instructions.push_back({.frame = frame});
        continue;
      }
      NodePlan& plan = plans_[vertex];
      Frame& frame = program_.frames[plan.frame];
      for (Instruction::Output& output : plan.instruction.outputs) {
        if (plan.role == FlowRole::Exit) frame.exits.push_back(output.slot);
        if (plan.role == FlowRole::NextIteration) {
          // Its Merge may come later in this iteration, and must not see the value until the next.
          frame.carried.push_back({.from = new_slot(vertex), .to = output.slot});
          output.slot = frame.carried.back().from;
        }
        if (plan.role == FlowRole::Enter) {
          const Attr* constant = nodes_[vertex].attr("is_constant");
          const bool stays = constant != nullptr && !constant->ints.empty() && constant->ints[0] != 0;
          if (!stays) program_.frames[plan.output_frame].initial.push_back(output.slot);
        }
      }
      frame.instructions.push_back(std::move(plan.instruction));
    }
  }

  /// Visits the instructions in the order in which they run.
  void note_reads(int frame) {
    for (Instruction& instruction : program_.frames[frame].instructions) {
      if (instruction.op == nullptr) note_reads(instruction.frame);
      for (auto* list : {&instruction.controls, &instruction.inputs}) {
        for (Instruction::Input& input : *list) {
          const int home = home_of(input.slot);
          int loop = 0;
          for (int outer = frame; outer != home; outer = scopes_[outer].parent) {
            if (outer == 0) fail("node '{}' reads a value from inside a loop, with no Exit", instruction.op->name());
            loop = outer;
          }
          slots_[input.slot].last_read = &input;
          slots_[input.slot].last_loop = loop;
        }
      }
    }
  }

  void mark_last_reads() {
    note_reads(0);
    std::vector<bool> is_output(slots_.size());
    for (std::size_t i = 0; i < program_.outputs.size(); ++i) {
      const int slot = program_.outputs[i];
      if (home_of(slot) != 0) fail("'{}' is inside a loop, so it cannot be an output", program_.output_names[i]);
      is_output[slot] = true;
    }
    std::vector<Instruction*> loops(scopes_.size());
    for (Frame& frame : program_.frames) {
      for (Instruction& instruction : frame.instructions) loops[instruction.frame] = &instruction;
    }
    for (int index = 0; index < slots_.size(); ++index) {
      const Slot& slot = slots_[index];
      if (is_output[index] || slot.last_read == nullptr) continue;
      if (slot.last_loop == 0) {
        slot.last_read->is_last = true;
      } else {
        loops[slot.last_loop]->controls.push_back({.slot = index, .is_last = true});
      }
    }
    for (int& input : program_.inputs) {
      if (!is_output[input] && slots_[input].last_read == nullptr) input = -1;
    }
  }

  const NodeList& nodes_;
  std::vector<NodePlan> plans_;
  std::vector<Slot> slots_;
  std::vector<Scope> scopes_;
  std::vector<int> roots_;
  std::unordered_map<std::int64_t, int> slot_of_;
  std::unordered_map<std::string_view, int> arguments_;
  std::unordered_map<std::string_view, int> frame_of_;
  GraphProgram program_;
};

}  // namespace

GraphProgram schedule(const NodeList& nodes, const std::vector<std::string>& inputs,
                      const std::vector<std::string>& outputs, const std::vector<std::string>& effects) {
  Scheduler scheduler(nodes);
  for (const std::string& name : inputs) scheduler.add_input(name);
  return scheduler.finish(outputs, effects);
}

GraphProgram schedule(const FunctionDef& function) {
  Scheduler scheduler(function.nodes);
  for (const Parameter& argument : function.arguments) scheduler.add_argument(argument.name);
  std::vector<std::string> outputs;
  for (const Parameter& result : function.results) outputs.push_back(result.source);
  return scheduler.finish(outputs, function.control_results);
}

}  // namespace weft::tf
