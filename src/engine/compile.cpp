#include "weft/compile.h"

#include "core/block_pool.h"
#include "engine/evaluate.h"
#include "engine/plan_cache.h"
#include "engine/plan_report.h"
#include "engine/record.h"
#include "engine/specialization.h"
#include "engine/thread_state.h"

namespace weft {

class FunctionTraces {
 public:
  explicit FunctionTraces(CompiledFunction::Body body) : body(std::move(body)) {}
  FunctionTraces(const FunctionTraces&) = delete;
  FunctionTraces& operator=(const FunctionTraces&) = delete;
  // Its arena is idle now. Trimming the pool returns that memory at once, as users expect when they destroy a model.
  ~FunctionTraces() { trim_block_pool(); }
  static FunctionTraces& of(const CompiledFunction& function) { return *function.traces_; }

  std::shared_ptr<Specialization> specialize(const Tensors& arguments) {
    const PlanKey key = key_of_call(arguments);
    if (auto known = cache_.find(key)) return known;
    // A body that makes its variables on its first call must not run on two threads at once.
    const std::lock_guard lock(tracing_);
    if (auto known = cache_.find(key)) return known;
    return cache_.insert(key, trace(body, arguments, Trace::Stages::Keep));
  }

  static std::shared_ptr<Specialization> trace(const CompiledFunction::Body& body, const Tensors& arguments,
                                               Trace::Stages stages) {
    TracedGraph traced = record(body, arguments, stages);
    AdaptivePlan::Policy policy = policy_for(traced);
    return std::make_shared<Specialization>(std::move(traced), std::move(policy));
  }

  const CompiledFunction::Body body;

 private:
  static TracedGraph record(const CompiledFunction::Body& body, const Tensors& arguments, Trace::Stages stages) {
    const PauseListeners unseen;
    Trace trace(stages);
    Tensors placeholders;
    for (std::size_t i = 0; i < arguments.size(); ++i) placeholders.push_back(trace.argument(i, arguments[i]));
    return trace.finish(body(placeholders));
  }

  std::mutex tracing_;
  PlanCache<Specialization> cache_;
};

CompiledFunction::CompiledFunction(Body body) : traces_(std::make_shared<FunctionTraces>(std::move(body))) {}

Tensors CompiledFunction::operator()(Tensors inputs) const {
  if (must_inline()) return traces_->body(inputs);
  const std::shared_ptr<Specialization> function = traces_->specialize(inputs);
  const Tensors operands = function->operands(std::move(inputs));
  function->check(operands);
  return function->run(operands);
}

std::string CompiledFunction::describe(const Tensors& inputs, PlanFormat format) const {
  if (thread_state.trace != nullptr) throw TraceError("compile: a plan cannot be described while tracing");
  std::shared_ptr<Specialization> function = traces_->specialize(inputs);
  if (function->has_stages()) function = FunctionTraces::trace(traces_->body, inputs, Trace::Stages::Inline);
  return describe_plan(*function->plan_for(inputs), format);
}

Tensors call_later(const CompiledFunction& function, const Tensors& inputs) {
  if (must_inline()) return function(inputs);
  return Specialization::call_later(FunctionTraces::of(function).specialize(inputs), inputs);
}

}  // namespace weft
