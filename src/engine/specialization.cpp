#include "engine/specialization.h"

#include <algorithm>

#include "engine/evaluate.h"
#include "engine/pending_work.h"
#include "engine/record.h"
#include "engine/replay.h"
#include "engine/thread_state.h"
#include "engine/variable_state.h"

namespace weft {
namespace {

// A deferred call runs the calls that it depends on by recursion. To bound that recursion, each counts as this many ops
// in the depth of a pending chain.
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
    // The buffer is free to overwrite if only the node, the run and this copy refer to it. Taking the copy is an atomic
    // write to the count, which also orders this thread after another's last use.
    BufferPtr third = buffer;
    if (third.use_count() == 3) buffers_.emplace_back(std::move(third))->set_donated(true);
  }

 private:
  std::vector<BufferPtr> buffers_;
  std::vector<VariableState*> variables_;
};

class DeferredCall {
 public:
  DeferredCall(std::shared_ptr<Specialization> function, Tensors operands, bool is_checked)
      : function_(std::move(function)), operands_(std::move(operands)), is_checked_(is_checked) {
    values_.reserve(function_->output_count());
    Node::add_readers(operands_, 1);
  }
  DeferredCall(const DeferredCall&) = delete;
  DeferredCall& operator=(const DeferredCall&) = delete;
  ~DeferredCall() { Node::add_readers(operands_, -1); }

  BufferPtr output(std::size_t index) {
    const std::lock_guard lock(mutex_);
    if (function_ != nullptr) {
      if (!is_checked_) function_->check(operands_);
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
  bool is_checked_;
  std::vector<BufferPtr> values_;
};

}  // namespace

Specialization::Specialization(TracedGraph traced, AdaptivePlan::Policy policy)
    : sources_(std::move(traced.sources)),
      stages_(std::move(traced.stages)),
      assigned_(std::move(traced.assigned)),
      checks_(traced.graph),
      plan_(std::move(traced.graph), settings(), std::move(policy)),
      donates_(!has_stages() && settings().plan.allows("donate_inputs")) {}

Tensors Specialization::operands(Tensors arguments, Tensor (*draw_key)()) const {
  Tensors operands;
  operands.reserve(sources_.size());
  for (const TraceSource& source : sources_) {
    operands.push_back(source.kind == TraceSource::Argument    ? std::move(arguments[source.argument])
                       : source.kind == TraceSource::RandomKey ? draw_key()
                                                               : VariableState::of(source.variable).load());
  }
  return operands;
}

void Specialization::check(const Tensors& operands) const {
  if (has_stages()) return stages_.check(operands);
  checks_.run([&](std::size_t input) { return buffer_of(operands[input]); });
}

Tensors Specialization::run(const Tensors& operands) {
  std::vector<BufferPtr> inputs = buffers_of(operands);
  if (has_stages()) {
    settings().backend->run_together([&] { inputs = stages_.run(std::move(inputs)); });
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
  Replay::run(*plan, inputs, values, thread_state.run);

  Tensors outputs;
  outputs.reserve(values.size());
  for (BufferPtr& value : values) outputs.push_back(from_buffer(output_type(outputs.size()), std::move(value)));
  for (std::size_t i = assigned_.size(); i-- > 0; outputs.pop_back()) {
    VariableState::of(assigned_[i]).store(std::move(outputs.back()));
  }
  return outputs;
}

std::shared_ptr<const Plan> Specialization::plan_for(const Tensors& arguments) {
  return plan_.choose(buffers_of(operands(arguments, [] { return random_key(0); })));
}

Tensors Specialization::call_later(const std::shared_ptr<Specialization>& function, Tensors arguments) {
  bound_pending_work();
  const Tensors operands = function->operands(std::move(arguments));
  // On a device that cannot block, a check of values that are not on the host is left to the run, whose caller may be
  // able to await them.
  const auto is_at_hand = [](const Tensor& x) { return Node::of(x).is_stored() && Node::of(x).buffer()->on_host(); };
  const bool checks_now = !function->assigned_.empty() || !settings().backend->capabilities().awaits_reads ||
                          std::all_of(operands.begin(), operands.end(), is_at_hand);
  if (checks_now) function->check(operands);
  // A function that assigns variables runs at once, since a variable takes only a value that has been computed.
  if (!function->assigned_.empty()) return function->run(operands);
  std::int32_t depth = 0;
  for (const Tensor& operand : operands) {
    if (!Node::of(operand).is_stored()) depth = std::max(depth, Node::of(operand).depth);
  }
  if (depth > kDeepestDeferredChain) {
    evaluate(operands);
    depth = 0;
  }
  const auto call = std::make_shared<DeferredCall>(function, operands, checks_now);
  Tensors outputs;
  for (std::size_t i = 0; i < function->output_count(); ++i) {
    Node& node = Node::of(outputs.emplace_back(Node::pending({Prim::Input, function->output_type(i)}, {})));
    node.depth = depth + kDepthOfDeferredCall;
    node.deferred = std::make_shared<std::function<BufferPtr()>>([call, i] { return call->output(i); });
    note_pending_work(node, operands);
  }
  return outputs;
}

bool must_inline() {
  return thread_state.trace != nullptr || thread_state.loop != nullptr || !RecordListener::active().empty() ||
         settings().flags.debug;
}

}  // namespace weft
