#include "weft/compile.h"

#include <algorithm>

#include "core/block_pool.h"
#include "engine/adaptive_plan.h"
#include "engine/checks.h"
#include "engine/evaluate.h"
#include "engine/pending_work.h"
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

std::vector<BufferPtr> buffers_of(const Tensors& tensors) {
  evaluate(tensors);
  std::vector<BufferPtr> buffers;
  buffers.reserve(tensors.size());
  for (const Tensor& tensor : tensors) buffers.push_back(buffer_of(tensor));
  return buffers;
}

// The operands of one run that it may overwrite: those that only the call holds, and the old values of variables.
class Donations {
 public:
  Donations() = default;
  Donations(const Donations&) = delete;
  Donations& operator=(const Donations&) = delete;
  ~Donations() {
    for (const BufferPtr& buffer : buffers_) buffer->set_donated(false);
    for (VariableState* variable : variables_) variable->end_loan();
  }

  /// `buffer` is the run's own reference. `assigned` is the variable that the operand came from and that the run sets.
  void offer(const Tensor& operand, const BufferPtr& buffer, const Variable* assigned) {
    variables_.reserve(variables_.size() + 1);
    if (assigned != nullptr && VariableState::of(*assigned).lend(operand)) {
      variables_.push_back(&VariableState::of(*assigned));
    } else if (Node::of(operand).handle_count() != 1) {
      return;
    }
    // Copied first, which also orders this after the last use by another thread.
    BufferPtr third = buffer;
    if (third.use_count() == 3) buffers_.emplace_back(std::move(third))->set_donated(true);
  }

 private:
  std::vector<BufferPtr> buffers_;
  std::vector<VariableState*> variables_;
};

}  // namespace

// The function for one set of argument types.
class Specialization final : public CacheEntry {
 public:
  Specialization(TracedGraph traced, AdaptivePlan::Policy policy)
      : sources_(std::move(traced.sources)),
        stages_(std::move(traced.stages)),
        assigned_(std::move(traced.assigned)),
        checks_(traced.graph),
        plan_(std::move(traced.graph), settings(), std::move(policy)),
        donates_(!has_stages() && settings().plan.backend.in_place && settings().plan.allows("donate_inputs")) {}

  // What the plan takes in a call that is made now.
  Tensors operands(Tensors arguments, Tensor (*draw_key)() = draw_random_key) const {
    Tensors operands;
    operands.reserve(sources_.size());
    for (const TraceSource& source : sources_) {
      operands.push_back(source.kind == TraceSource::Argument    ? std::move(arguments[source.argument])
                         : source.kind == TraceSource::RandomKey ? draw_key()
                                                                 : VariableState::of(source.variable).load());
    }
    return operands;
  }

  void check(const Tensors& operands) const {
    if (has_stages()) return stages_.check(operands);
    checks_.run([&](std::size_t input) { return buffer_of(operands[input]); });
  }

  // Assigns the variables if all goes well, and returns the results.
  Tensors run(const Tensors& operands) {
    std::vector<BufferPtr> inputs = buffers_of(operands);
    if (has_stages()) {
      inputs = stages_.run(std::move(inputs));
      checks_.run([&](std::size_t input) { return inputs[input]; });
    }
    const std::shared_ptr<const Plan> plan = plan_.choose(inputs);
    Donations donations;
    for (std::size_t i = 0; i < inputs.size() && donates_; ++i) {
      if (inputs[i]->bytes() < Buffer::kLargeBytes || !plan->can_overwrite(i)) continue;
      const auto assigned = std::find(assigned_.begin(), assigned_.end(), sources_[i].variable);
      donations.offer(operands[i], inputs[i], assigned != assigned_.end() ? &*assigned : nullptr);
    }
    std::vector<BufferPtr> values(output_count());
    plan->run(inputs, values, thread_state.run);

    Tensors outputs;
    outputs.reserve(values.size());
    for (BufferPtr& value : values) outputs.push_back(from_buffer(output_type(outputs.size()), std::move(value)));
    for (std::size_t i = assigned_.size(); i-- > 0; outputs.pop_back()) {
      VariableState::of(assigned_[i]).store(std::move(outputs.back()));
    }
    return outputs;
  }

  bool has_stages() const { return !stages_.calls.empty(); }
  bool assigns() const { return !assigned_.empty(); }
  std::size_t output_count() const { return plan_.graph().outputs.size(); }
  const TensorType& output_type(std::size_t index) const { return plan_.graph()[plan_.graph().outputs[index]].type; }

  std::shared_ptr<const Plan> plan_for(const Tensors& arguments) {
    return plan_.choose(buffers_of(operands(arguments, [] { return random_key(0); })));
  }

  Footprint footprint() const override { return plan_.footprint(); }

 private:
  std::vector<TraceSource> sources_;
  StageCalls stages_;
  std::vector<Variable> assigned_;
  EarlyChecks checks_;
  AdaptivePlan plan_;
  bool donates_;
};

namespace {

class DeferredCall {
 public:
  DeferredCall(std::shared_ptr<Specialization> function, Tensors operands)
      : function_(std::move(function)), operands_(std::move(operands)) {
    values_.reserve(function_->output_count());
    Node::add_readers(operands_, 1);
  }
  DeferredCall(const DeferredCall&) = delete;
  DeferredCall& operator=(const DeferredCall&) = delete;
  ~DeferredCall() { Node::add_readers(operands_, -1); }

  BufferPtr output(std::size_t index) {
    const std::lock_guard lock(mutex_);
    if (function_ != nullptr) {
      for (const Tensor& result : function_->run(operands_)) values_.push_back(buffer_of(result));
      function_ = nullptr;
      Node::add_readers(operands_, -1);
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
  return thread_state.trace != nullptr || thread_state.loop != nullptr || !RecordListener::active().empty() ||
         settings().flags.debug;
}

}  // namespace

class FunctionTraces {
 public:
  explicit FunctionTraces(CompiledFunction::Body body) : body(std::move(body)) {}
  FunctionTraces(const FunctionTraces&) = delete;
  FunctionTraces& operator=(const FunctionTraces&) = delete;
  // A model that goes takes its arena with it.
  ~FunctionTraces() { trim_block_pool(); }
  static FunctionTraces& of(const CompiledFunction& function) { return *function.traces_; }

  std::shared_ptr<Specialization> specialize(const Tensors& arguments, const CompiledFunction::Body& traced_body) {
    const PlanKey key = key_of_call(arguments);
    if (auto known = cache_.find(key)) return known;
    // A body that makes its variables on its first call must not run on two threads at once.
    const std::lock_guard lock(tracing_);
    if (auto known = cache_.find(key)) return known;
    return cache_.insert(key, trace(traced_body, arguments, Trace::Stages::Keep));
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
  const std::shared_ptr<Specialization> function = traces_->specialize(inputs, traces_->body);
  const Tensors operands = function->operands(std::move(inputs));
  function->check(operands);
  return function->run(operands);
}

std::string CompiledFunction::describe(const Tensors& inputs, PlanFormat format) const {
  if (thread_state.trace != nullptr) throw TraceError("compile: a plan cannot be described while tracing");
  std::shared_ptr<Specialization> function = traces_->specialize(inputs, traces_->body);
  if (function->has_stages()) function = FunctionTraces::trace(traces_->body, inputs, Trace::Stages::Inline);
  return describe_plan(*function->plan_for(inputs), format);
}

void trace_for(const CompiledFunction& function, const Tensors& inputs, const CompiledFunction::Body& body) {
  if (!must_inline()) FunctionTraces::of(function).specialize(inputs, body);
}

Tensors call_later(const CompiledFunction& function, const Tensors& inputs) {
  if (must_inline()) return function(inputs);
  bound_pending_work();
  FunctionTraces& traces = FunctionTraces::of(function);
  const std::shared_ptr<Specialization> specialized = traces.specialize(inputs, traces.body);
  const Tensors operands = specialized->operands(inputs);
  specialized->check(operands);
  // A variable takes only a value that has been computed.
  if (specialized->assigns()) return specialized->run(operands);
  std::int32_t depth = 0;
  for (const Tensor& operand : operands) {
    if (!Node::of(operand).is_stored()) depth = std::max(depth, Node::of(operand).depth);
  }
  if (depth > kDeepestDeferredChain) {
    evaluate(operands);
    depth = 0;
  }
  const auto call = std::make_shared<DeferredCall>(specialized, operands);
  Tensors outputs;
  for (std::size_t i = 0; i < specialized->output_count(); ++i) {
    Node& node = Node::of(outputs.emplace_back(Node::pending({Prim::Input, specialized->output_type(i)}, {})));
    node.depth = depth + kDepthOfDeferredCall;
    node.deferred = std::make_shared<std::function<BufferPtr()>>([call, i] { return call->output(i); });
    note_pending_work(node, operands);
  }
  return outputs;
}

}  // namespace weft
