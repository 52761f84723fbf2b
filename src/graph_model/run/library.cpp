#include "graph_model/run/library.h"

#include <unordered_set>

#include "core/check.h"
#include "graph_model/run/node_operator.h"

namespace weft::tf {

Library::Library(GraphDef graph) : graph_(std::move(graph)) {
  for (const auto& [node, value] : graph_.constants()) {
    if (value->tensor.defined()) mark_as_weight(value->tensor);
  }
}

const FunctionDef* Library::find_function(std::string_view name) const {
  const auto found = graph_.functions.find(std::string(name));
  return found == graph_.functions.end() ? nullptr : &found->second;
}

const GraphProgram& Library::function_program(std::string_view name) const {
  const std::lock_guard lock(mutex_);
  if (const auto found = programs_.find(name); found != programs_.end()) return found->second;
  const FunctionDef* function = find_function(name);
  if (function == nullptr) fail("the graph's library has no function '{}'", name);
  return programs_.emplace(function->name, schedule(*function)).first->second;
}

std::vector<const NodeDef*> Library::with_called(std::vector<const NodeDef*> nodes) const {
  std::unordered_set<const FunctionDef*> seen;
  const auto add_function = [&](std::string_view name) {
    const FunctionDef* function = find_function(name);
    if (function == nullptr || !seen.insert(function).second) return;
    for (const NodeDef& node : function->nodes) nodes.push_back(&node);
  };
  for (std::size_t i = 0; i < nodes.size() && !graph_.functions.empty(); ++i) {
    const NodeDef& node = *nodes[i];
    add_function(node.op);
    for (const Attr& attr : node.attrs) {
      if (attr.kind != Attr::Kind::Function) continue;
      for (const std::string& name : attr.strings) add_function(name);
    }
  }
  return nodes;
}

std::map<std::string, std::string> Library::unsupported(const std::vector<const NodeDef*>& nodes) const {
  const RegisteredOps registered = registered_ops();
  std::map<std::string, std::string> found;
  for (const NodeDef* node : nodes) {
    const bool known = find_builtin_op(node->op).code != nullptr || find_function(node->op) != nullptr ||
                       (registered != nullptr && registered->contains(node->op));
    if (!known) found.emplace(node->op, node->name);
  }
  return found;
}

std::vector<const NodeDef*> nodes_of(const GraphProgram& program) {
  std::vector<const NodeDef*> nodes;
  for (const Frame& frame : program.frames) {
    for (const Instruction& instruction : frame.instructions) {
      if (instruction.op != nullptr) nodes.push_back(&static_cast<const NodeOperator&>(*instruction.op).node());
    }
  }
  return nodes;
}

}  // namespace weft::tf
