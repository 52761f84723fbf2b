#include "engine/stage.h"

#include "engine/record.h"
#include "engine/trace.h"

namespace weft {
namespace {

PlanKey key_of_stage(const Tensors& inputs) {
  PlanKey key = key_of_call(inputs);
  for (const Tensor& input : inputs) {
    key.push_back(is_traced(input));
    if (is_traced(input)) continue;
    const Fingerprint value = buffer_of(input)->fingerprint();
    key.insert(key.end(), {static_cast<std::int64_t>(value.low), static_cast<std::int64_t>(value.high)});
  }
  return key;
}

std::shared_ptr<StagePlan> trace_stage(const Tensors& inputs, const CompiledFunction::Body& body) {
  Trace trace(Trace::Stages::Inline);
  Tensors arguments = inputs;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (is_traced(inputs[i])) arguments[i] = trace.argument(i, inputs[i]);
  }
  Tensors known = body(arguments);
  Tensors computed;
  for (Tensor& result : known) {
    if (is_known_to_stages(result)) {
      buffer_of(result);
    } else if (result.dtype() == DType::String) {
      throw TraceError("a stage gives strings");
    } else {
      computed.push_back(std::exchange(result, {}));
    }
  }
  TracedGraph traced = trace.finish(std::move(computed));
  if (!traced.assigned.empty()) throw TraceError("a stage assigns a variable");
  AdaptivePlan::Policy policy = policy_for(traced);
  return std::make_shared<StagePlan>(std::move(traced.graph), std::move(policy), std::move(traced.sources),
                                     std::move(known));
}

}  // namespace

bool is_known_to_stages(const Tensor& value) {
  // Enough for the paddings of any rank.
  constexpr std::int64_t kMostKnownElements = 16;
  return !is_traced(value) && value.size() <= kMostKnownElements && value.dtype() != DType::String;
}

bool Stage::is_wanted() {
  return thread_state.trace != nullptr && thread_state.trace->keeps_stages() && thread_state.loop == nullptr &&
         RecordListener::active().empty() && settings().plan.optimize && settings().plan.allows("split_stages");
}

Tensors Stage::operator()(const Tensors& inputs, const CompiledFunction::Body& body) const {
  const auto can_pass = [](const Tensor& x) { return is_known_to_stages(x) || thread_state.trace->is_placeholder(x); };
  if (!is_wanted() || !std::all_of(inputs.begin(), inputs.end(), can_pass) || thread_state.trace->assigns()) {
    return body(inputs);
  }
  const PlanKey key = key_of_stage(inputs);
  std::shared_ptr<StagePlan> plan = plans_.find(key);
  if (plan == nullptr) plan = plans_.insert(key, trace_stage(inputs, body));
  return thread_state.trace->call(std::move(plan), inputs);
}

}  // namespace weft
