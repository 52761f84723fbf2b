#include "weft/compile.h"

#include <unordered_set>

#include "engine/adaptive_plan.h"
#include "engine/evaluate.h"
#include "engine/plan_cache.h"
#include "engine/plan_report.h"
#include "engine/record.h"
#include "engine/thread_state.h"
#include "engine/trace.h"
#include "engine/variable_state.h"

namespace weft {
namespace {

// A deferred call runs those that it depends on by recursion, so it counts as a long stretch of a pending chain.
constexpr std::int32_t kDepthOfDeferredCall = 256;
constexpr std::int32_t kDeepestDeferredChain = 16 * kDepthOfDeferredCall;

AdaptivePlan::Policy policy_for(const TracedGraph& traced) {
  std::unordered_set<const void*> assigned;
  for (const Variable& variable : traced.assigned) assigned.insert(variable.id());
  AdaptivePlan::Policy policy{.optimize_at_once = true};
  for (const TraceSource& source : traced.sources) {
    // In a training step, a scalar that is only read is a setting such as the learning rate, which is meant to change.
    policy.weights.push_back(source.kind == TraceSource::VariableValue && !assigned.contains(source.variable.id()) &&
                             source.variable.dtype() != DType::String &&
                             (assigned.empty() || source.variable.shape().rank() > 0));
  }
  policy.steady = policy.weights;
  return policy;
}

std::vector<BufferPtr> buffers_of(const Tensors& tensors) {
  evaluate(tensors);
  std::vector<BufferPtr> buffers;
  buffers.reserve(tensors.size());
  for (const Tensor& tensor : tensors) buffers.push_back(buffer_of(tensor));
  return buffers;
}

}  // namespace

// The function for one set of argument types.
class Specialization {
 public:
  Specialization(TracedGraph traced, AdaptivePlan::Policy policy)
      : sources_(std::move(traced.sources)),
        assigned_(std::move(traced.assigned)),
        plan_(std::move(traced.graph), settings(), std::move(policy)) {}

  // What the plan takes in a call that is made now.
  Tensors operands(const Tensors& arguments, Tensor (*draw_key)() = draw_random_key) const {
    Tensors operands;
    operands.reserve(sources_.size());
    for (const TraceSource& source : sources_) {
      operands.push_back(source.kind == TraceSource::Argument    ? arguments[source.argument]
                         : source.kind == TraceSource::RandomKey ? draw_key()
                                                                 : VariableState::of(source.variable).load());
    }
    return operands;
  }

  std::vector<BufferPtr> run(const Tensors& operands) {
    std::vector<BufferPtr> values(plan_.graph().outputs.size());
    plan_.run(buffers_of(operands), values);
    return values;
  }

  // Makes each output with `make(index, type)`, assigns the variables, and returns the results.
  template <class F>
  Tensors deliver(F make) const {
    const Graph& graph = plan_.graph();
    const std::size_t result_count = graph.outputs.size() - assigned_.size();
    Tensors results;
    for (std::size_t i = 0; i < graph.outputs.size(); ++i) {
      Tensor output = make(i, graph[graph.outputs[i]].type);
      if (i < result_count) {
        results.push_back(std::move(output));
      } else {
        VariableState::of(assigned_[i - result_count]).store(std::move(output));
      }
    }
    return results;
  }

  std::shared_ptr<const Plan> plan_for(const Tensors& arguments) {
    return plan_.choose(buffers_of(operands(arguments, [] { return random_key(0); })));
  }
  std::size_t retained_bytes() const { return plan_.retained_bytes(); }

 private:
  std::vector<TraceSource> sources_;
  std::vector<Variable> assigned_;
  AdaptivePlan plan_;
};

namespace {

class DeferredCall {
 public:
  DeferredCall(std::shared_ptr<Specialization> function, Tensors operands)
      : function_(std::move(function)), operands_(std::move(operands)) {}

  BufferPtr output(std::size_t index) {
    const std::lock_guard lock(mutex_);
    if (function_ != nullptr) {
      values_ = function_->run(operands_);
      function_ = nullptr;
      operands_.clear();
    }
    return values_[index];
  }

 private:
  std::mutex mutex_;
  std::shared_ptr<Specialization> function_;
  Tensors operands_;
  std::vector<BufferPtr> values_;
};

bool must_inline() {
  return thread_state.trace != nullptr || !RecordListener::active().empty() || settings().flags.debug;
}

}  // namespace

class FunctionTraces {
 public:
  explicit FunctionTraces(CompiledFunction::Body body) : body(std::move(body)) {}
  static FunctionTraces& of(const CompiledFunction& function) { return *function.traces_; }

  std::shared_ptr<Specialization> specialize(const Tensors& arguments) {
    PlanKey key{reinterpret_cast<std::intptr_t>(&settings())};
    for (const Tensor& argument : arguments) append_key({Prim::Input, type_of(argument)}, key);
    if (auto known = cache_.find(key)) return known;
    // A body that makes its variables on its first call must not run on two threads at once.
    const std::lock_guard lock(tracing_);
    if (auto known = cache_.find(key)) return known;
    TracedGraph traced = trace(arguments);
    AdaptivePlan::Policy policy = policy_for(traced);
    return cache_.insert(key, std::make_shared<Specialization>(std::move(traced), std::move(policy)));
  }

  const CompiledFunction::Body body;

 private:
  TracedGraph trace(const Tensors& arguments) const {
    const PauseListeners unseen;
    Trace trace;
    Tensors placeholders;
    for (std::size_t i = 0; i < arguments.size(); ++i) placeholders.push_back(trace.argument(i, arguments[i]));
    return trace.finish(body(placeholders));
  }

  std::mutex tracing_;
  PlanCache<Specialization> cache_{32};
};

CompiledFunction::CompiledFunction(Body body) : traces_(std::make_shared<FunctionTraces>(std::move(body))) {}

Tensors CompiledFunction::operator()(const Tensors& inputs) const {
  if (must_inline()) return traces_->body(inputs);
  const std::shared_ptr<Specialization> function = traces_->specialize(inputs);
  std::vector<BufferPtr> values = function->run(function->operands(inputs));
  return function->deliver(
      [&](std::size_t i, const TensorType& type) { return from_buffer(type, std::move(values[i])); });
}

std::string CompiledFunction::describe(const Tensors& inputs, PlanFormat format) const {
  if (thread_state.trace != nullptr) throw TraceError("compile: a plan cannot be described while tracing");
  return describe_plan(*traces_->specialize(inputs)->plan_for(inputs), format);
}

Tensors call_later(const CompiledFunction& function, const Tensors& inputs) {
  if (must_inline()) return function(inputs);
  const std::shared_ptr<Specialization> specialized = FunctionTraces::of(function).specialize(inputs);
  Tensors operands = specialized->operands(inputs);
  std::int32_t depth = 0;
  for (const Tensor& operand : operands) {
    if (!Node::of(operand).is_stored()) depth = std::max(depth, Node::of(operand).depth);
  }
  if (depth > kDeepestDeferredChain) {
    evaluate(operands);
    depth = 0;
  }
  const auto call = std::make_shared<DeferredCall>(specialized, std::move(operands));
  return specialized->deliver([&](std::size_t i, const TensorType& type) {
    Tensor output = Node::pending({Prim::Input, type}, {});
    Node::of(output).depth = depth + kDepthOfDeferredCall;
    Node::of(output).deferred = std::make_shared<std::function<BufferPtr()>>([call, i] { return call->output(i); });
    return output;
  });
}

}  // namespace weft
