#include "graph_model/obstacles.h"

#include <algorithm>
#include <set>

#include "core/check.h"
#include "graph_model/ops/support.h"

namespace weft::tf {
namespace {

bool makes_variable(std::string_view op) { return op == "VarHandleOp" || op == "Variable" || op == "VariableV2"; }

bool fills_table(std::string_view op) {
  return op.starts_with("InitializeTable") || op.starts_with("LookupTableImport");
}

/// Which handle reaches an op is known only at run time. So if any op assigns a variable or fills a table, none of that
/// kind is reported.
void add_unfilled(const std::vector<const NodeDef*>& nodes, const ModelState& state, std::set<std::string>& faults) {
  const auto has_op = [&](auto matches) {
    return std::any_of(nodes.begin(), nodes.end(), [&](const NodeDef* node) { return matches(node->op); });
  };
  const bool assigns = has_op([](std::string_view op) { return op == "Assign" || op == "AssignVariableOp"; });
  const bool fills = has_op(fills_table);
  for (const NodeDef* node : nodes) {
    if (!assigns && makes_variable(node->op) && !state.is_filled(resource_name(*node))) {
      faults.insert(fmt::format("variable '{}' has no value", resource_name(*node)));
    }
    if (!fills && node->op.starts_with("HashTable") && !state.is_filled(table_name(*node))) {
      faults.insert(fmt::format("table '{}' has no initializer", resource_name(*node)));
    }
  }
}

}  // namespace

std::vector<std::string> refusals_among(const std::vector<const NodeDef*>& nodes) {
  const RegisteredOps registered = registered_ops();
  std::set<std::string> seen;
  std::vector<std::string> found;
  for (const NodeDef* node : nodes) {
    const BuiltinOp op = find_builtin_op(node->op);
    if (op.code == nullptr || (registered != nullptr && registered->contains(node->op))) continue;
    for (const std::string& reason : refusals_of(*node, op)) {
      if (seen.insert(node->op + reason).second)
        found.push_back(fmt::format("node '{}' ({}): {}", node->name, node->op, reason));
    }
  }
  return found;
}

std::vector<std::string> faults_in(const GraphProgram& program, const Library& library, const ModelState* state) {
  std::set<std::string> faults;
  const std::vector<const NodeDef*> nodes = library.with_called(nodes_of(program));
  const auto try_function = [&](std::string_view name) {
    try {
      library.function_program(name);
    } catch (const Error& error) {
      faults.emplace(error.what());
    }
  };
  for (const NodeDef* node : nodes) {
    if (library.find_function(node->op) != nullptr) try_function(node->op);
    for (const Attr& attr : node->attrs) {
      if (attr.kind == Attr::Kind::Function) std::for_each(attr.strings.begin(), attr.strings.end(), try_function);
      const bool lacks_value = node->op == "Const" && attr.name == "value" && !attr.tensor.defined();
      if (lacks_value) faults.insert(fmt::format("constant '{}' has no value that can be read", node->name));
    }
  }
  if (state != nullptr) add_unfilled(nodes, *state, faults);
  return {faults.begin(), faults.end()};
}

}  // namespace weft::tf
