#include "graph_model/run/interpreter.h"

#include "core/text.h"
#include "graph_model/run/op_call.h"

namespace weft::tf {
namespace {

struct UnsupportedOp {};

}  // namespace

Interpreter::Interpreter(const Library& library, ModelState& state, bool tracing)
    : runner::Interpreter(tracing), library_(library), state_(state), registered_(registered_ops()) {}

Values Interpreter::run(const GraphProgram& program, Values inputs, const Observer& observer) {
  try {
    return runner::Interpreter::run(program, std::move(inputs), observer);
  } catch (const UnsupportedOp&) {
    std::vector<std::string> ops;
    for (const auto& [op, node] : library_.unsupported(library_.with_called(nodes_of(program)))) {
      ops.push_back(fmt::format("{} (node '{}')", op, node));
    }
    fail("the model needs unsupported ops: {}. A program can supply them with register_graph_op", join(ops));
  }
}

Values Interpreter::call(std::string_view function, Values arguments) {
  const GraphProgram& program = library_.function_program(function);
  if (arguments.size() != program.inputs.size()) {
    fail("function '{}' takes {} arguments, and got {}", function, program.inputs.size(), arguments.size());
  }
  return runner::Interpreter::call(program, std::move(arguments));
}

Values Interpreter::run_node(const NodeDef& node, const BoundOp& op, Values& inputs) {
  OpCall op_call(node, op, inputs, *this);
  if (registered_ != nullptr) {
    const auto found = registered_->find(node.op);
    if (found != registered_->end()) return call_registered_op(found->second, op_call);
  }
  if (op.code != nullptr) return op_call.run();
  if (library_.find_function(node.op) == nullptr) throw UnsupportedOp();
  return call(node.op, std::move(inputs));
}

}  // namespace weft::tf
