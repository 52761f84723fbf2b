#include "engine/record.h"
#include "graph_model/run/interpreter.h"
#include "graph_model/run/op_call.h"
#include "weft/limits.h"
#include "weft/ops/logic.h"
#include "weft/ops/math.h"
#include "weft/ops/reduce.h"

namespace weft::tf {
namespace {

/// A scalar is true unless it is zero or empty text, and any other tensor unless it has no elements.
bool is_true(const Tensor& condition) {
  if (condition.rank() > 0) return condition.size() > 0;
  if (condition.dtype() == DType::String) return !condition.item<std::string>().empty();
  return cast(condition, DType::Bool).item<bool>();
}

Values pass_on(OpCall& call) { return call.take_values(); }

Values identity_op(OpCall& call) {
  call.value(0).dereference();
  return call.take_values();
}

Values stop_gradient_op(OpCall& call) {
  Values outputs = identity_op(call);
  Tensor& x = outputs[0].tensor;
  if (!RecordListener::active().empty() && x.defined() && is_floating(x.dtype())) {
    const PauseListeners pause;
    x = record({.prim = Prim::Reshape, .type = type_of(x)}, {x});
  }
  return outputs;
}

Tensor const_op(OpCall& call) {
  const Attr& value = call.list_attr("value");
  if (!value.tensor.defined()) fail("it has no value that can be read (its type is {})", name_of(value.type()));
  return value.tensor;
}

Values switch_op(OpCall& call) {
  Values outputs(2);
  const LoopReroller* reroller = call.interpreter().reroller();
  const bool goes_on = reroller != nullptr && reroller->is_condition(call[1]);
  outputs[goes_on || cast(call[1], DType::Bool).item<bool>() ? 1 : 0] = std::move(call.value(0));
  return outputs;
}

Values loop_cond_op(OpCall& call) {
  LoopReroller* reroller = call.interpreter().reroller();
  if (reroller != nullptr && reroller->varies(call[0])) reroller->set_condition(call[0]);
  return call.take_values();
}

Values switch_n_op(OpCall& call) {
  const std::int64_t count = call.int_attr("num_outs");
  require_room(count, sizeof(Value));
  if (count == 0) return {};
  const std::int64_t branch = call.integer(1);
  Values outputs(count);
  outputs[branch >= 0 && branch < count ? branch : count - 1] = std::move(call.value(0));
  return outputs;
}

Values merge_op(OpCall& call) {
  int taken = 0;
  while (!call.value(taken).alive) ++taken;
  return {std::move(call.value(taken)), Tensor(taken)};
}

Values if_op(OpCall& call) {
  const std::string_view then_branch = call.string_attr("then_branch"), else_branch = call.string_attr("else_branch");
  const std::string_view branch = is_true(call[0]) ? then_branch : else_branch;
  return call.interpreter().call(branch, call.take_values(1));
}

Values case_op(OpCall& call) {
  const std::vector<std::string>& branches = call.list_attr("branches").strings;
  if (branches.empty()) fail("it has no branches");
  const std::int64_t chosen = call.integer(0);
  const std::string& branch = chosen >= 0 && chosen < std::ssize(branches) ? branches[chosen] : branches.back();
  return call.interpreter().call(branch, call.take_values(1));
}

Values while_op(OpCall& call) {
  Interpreter& interpreter = call.interpreter();
  const std::string_view condition = call.string_attr("cond");
  const std::string_view body = call.string_attr("body");
  Values state = call.take_values();
  const auto verdict_on = [&](const Values& values) {
    const Values verdict = interpreter.call(condition, values);
    if (verdict.size() != 1 || !verdict[0].tensor.defined()) fail("function '{}' must return one tensor", condition);
    return verdict[0].tensor;
  };
  for (Interpreter::Loop loop(interpreter); is_true(verdict_on(state));) {
    state = interpreter.call(body, std::exchange(state, {}));
    for (const Value& value : state) interpreter.keep_past_iteration(value.tensor);
    loop.end_iteration();
    loop.roll(state, [&](Values symbolic) {
      interpreter.reroller()->set_condition(verdict_on(symbolic));
      return interpreter.call(body, std::move(symbolic));
    });
  }
  return state;
}

Values assert_op(OpCall& call) {
  if (all(call[0]).item<bool>()) return {};
  std::vector<std::string> parts;
  for (const Tensor& x : call.tensors(1)) {
    parts.push_back(x.dtype() == DType::String && x.size() == 1 ? x.item<std::string>() : to_string(x));
  }
  fail("an assertion failed: {}", join(parts, " "));
}

Tensor check_numerics_op(OpCall& call) {
  const std::vector<std::string>& message = call.list_attr("message").strings;
  if (!all(is_finite(call[0])).item<bool>()) fail("{}: the tensor holds NaN or infinity", join(message));
  return call[0];
}

struct OptionalHandle : Handle {
  static constexpr const char* kKind = "an optional";
  std::optional<Values> content;
  /// Nesting is bounded because freeing an optional recurses into those that it holds.
  std::int64_t depth = 1;
};

Values make_optional_op(OpCall& call) {
  auto optional = std::make_shared<OptionalHandle>();
  if (call.is("OptionalNone")) return {Value(std::move(optional))};
  for (const Value& value : optional->content.emplace(call.take_values())) {
    if (const auto* inner = dynamic_cast<const OptionalHandle*>(value.handle.get()))
      optional->depth = std::max(optional->depth, inner->depth + 1);
  }
  if (optional->depth > limits().nesting) fail("optionals nest deeper than {} (limits().nesting)", limits().nesting);
  return {Value(std::move(optional))};
}

Values optional_value_op(OpCall& call) {
  const std::optional<Values>& content = call.handle<OptionalHandle>(0).content;
  if (!content) fail("the optional has no value");
  return *content;
}

}  // namespace

OpDefs control_ops() {
  static constexpr OpDef kOps[] = {
      {"Const HostConst", const_op},
      {"Placeholder PlaceholderV2", +[](OpCall&) -> Tensor { fail("this input was not given"); }},
      // A library never prints, so Print only passes its input on.
      {"Identity Snapshot PlaceholderWithDefault DeepCopy Copy GuaranteeConst DebugIdentity DebugIdentityV2 Print",
       identity_op},
      {"StopGradient PreventGradient", stop_gradient_op},
      {"IdentityN RefIdentity Enter RefEnter Exit RefExit NextIteration RefNextIteration", pass_on},
      {"LoopCond", loop_cond_op},
      {"NoOp ControlTrigger PrintV2", +[](OpCall&) { return Values(); }},
      {"Switch RefSwitch", switch_op},
      {"_SwitchN", switch_n_op},
      {"Merge RefMerge", merge_op},
      {"If StatelessIf", if_op},
      {"Case StatelessCase", case_op},
      {"While StatelessWhile", while_op},
      {"PartitionedCall StatefulPartitionedCall",
       +[](OpCall& call) { return call.interpreter().call(call.string_attr("f"), call.take_values()); }},
      {"Assert", assert_op},
      {"CheckNumerics CheckNumericsV2", check_numerics_op},
      {"OptionalFromValue OptionalNone", make_optional_op},
      {"OptionalHasValue", +[](OpCall& call) { return Tensor(call.handle<OptionalHandle>(0).content.has_value()); }},
      {"OptionalGetValue", optional_value_op},
  };
  return kOps;
}

}  // namespace weft::tf
