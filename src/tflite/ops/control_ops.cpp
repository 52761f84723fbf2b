#include "tflite/ops/op_call.h"
#include "weft/ops/math.h"

namespace weft::tflite {
namespace {

runner::Values call_subgraph(OpCall& call, const runner::GraphProgram& program, runner::Values arguments) {
  if (arguments.size() != program.inputs.size()) {
    fail("its subgraph takes {} inputs, and is given {}", program.inputs.size(), arguments.size());
  }
  return call.interpreter().call(program, std::move(arguments));
}

Tensors tensors_in(const runner::Values& values) {
  Tensors tensors;
  for (const runner::Value& value : values) tensors.push_back(value.tensor);
  return tensors;
}

Tensors if_op(OpCall& call) {
  const runner::GraphProgram &then_branch = call.subgraph("then_subgraph_index"),
                             &else_branch = call.subgraph("else_subgraph_index");
  const Tensors inputs = call.tensors();
  const bool holds = call[0].item<bool>();
  return tensors_in(call_subgraph(call, holds ? then_branch : else_branch, {inputs.begin() + 1, inputs.end()}));
}

Tensors while_op(OpCall& call) {
  runner::Interpreter& interpreter = call.interpreter();
  const runner::GraphProgram &condition = call.subgraph("cond_subgraph_index"),
                             &body = call.subgraph("body_subgraph_index");
  const auto verdict_on = [&](const runner::Values& values) {
    const runner::Values verdict = call_subgraph(call, condition, values);
    if (verdict.size() != 1) fail("its condition must give one tensor, and gives {}", verdict.size());
    return reshape(verdict[0].tensor, {});
  };
  runner::Values state = runner::values_of(call.tensors());
  for (runner::Interpreter::Loop loop(interpreter); verdict_on(state).item<bool>();) {
    state = call_subgraph(call, body, std::exchange(state, {}));
    for (const runner::Value& value : state) interpreter.keep_past_iteration(value.tensor);
    loop.end_iteration();
    loop.roll(state, [&](runner::Values symbolic) {
      interpreter.reroller()->set_condition(verdict_on(symbolic));
      return call_subgraph(call, body, std::move(symbolic));
    });
  }
  return tensors_in(state);
}

Tensors composite_op(OpCall& call) {
  return tensors_in(
      call_subgraph(call, call.subgraph("decomposition_subgraph_index"), runner::values_of(call.tensors())));
}

}  // namespace

OpDefs control_ops() {
  static constexpr OpDef kOps[] = {
      {"IF", if_op, Operands::Levels},
      {"STABLEHLO_COMPOSITE", composite_op, Operands::Levels},
      {"WHILE", while_op, Operands::Levels},
  };
  return kOps;
}

}  // namespace weft::tflite
