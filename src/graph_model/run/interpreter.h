// The runner's interpreter, with a graph's functions and a model's state.
#pragma once

#include <string_view>

#include "graph_model/run/library.h"
#include "graph_model/run/model_state.h"
#include "graph_model/run/op_table.h"
#include "runner/interpreter.h"

namespace weft::tf {

class Interpreter final : public runner::Interpreter {
 public:
  Interpreter(const Library& library, ModelState& state, bool tracing);

  /// If an op is not supported, the error lists all such ops in the program.
  Values run(const GraphProgram& program, Values inputs, const Observer& observer = {}) override;
  Values call(std::string_view function, Values arguments);
  /// A node is a registered op, a built-in one or a function, in this order.
  Values run_node(const NodeDef& node, const BoundOp& op, Values& inputs);

  ModelState& state() const { return state_; }

 private:
  const Library& library_;
  ModelState& state_;
  const RegisteredOps registered_;
};

}  // namespace weft::tf
