#include "weft/variable.h"

#include "core/check.h"
#include "engine/loop_trace.h"
#include "engine/record.h"
#include "engine/thread_state.h"
#include "engine/trace.h"
#include "engine/variable_state.h"
#include "weft/engine.h"

namespace weft {
namespace {

// A node of its own, so that a tape can tell apart two variables that were given one tensor.
Tensor detached_copy(const Tensor& value) {
  const PauseListeners unseen;
  return record({Prim::Reshape, type_of(value)}, {value});
}

void require_untraced(const VariableState& state, const Tensor& value) {
  if (!is_traced(value)) return;
  throw TraceError(fmt::format("variable {}: it was given a tensor from inside a compiled function", state.name));
}

void require_type(const VariableState& state, const Tensor& value) {
  if (type_of(value) == state.type) return;
  fail("variable {}: it holds {}, and cannot be assigned {}", state.name, to_string(state.type),
       to_string(type_of(value)));
}

Tensor* bound_value(const Variable& variable) {
  return thread_state.bindings != nullptr ? thread_state.bindings->find(variable) : nullptr;
}

}  // namespace

VariableState& VariableState::of(const Variable& variable) {
  if (!variable.defined()) fail("a variable is undefined: it was never given a value");
  return *variable.state_;
}

Tensor VariableState::load() {
  for (const AssignmentBatch* batch = thread_state.assignments; batch != nullptr; batch = batch->outer_) {
    if (const auto found = batch->positions_.find(this); found != batch->positions_.end()) {
      return batch->values_[found->second];
    }
  }
  std::unique_lock lock(mutex_);
  ++waiting_;
  loan_ended_.wait(lock, [&] { return borrower_ == std::thread::id() || borrower_ == std::this_thread::get_id(); });
  --waiting_;
  return value_;
}

void VariableState::store(Tensor next) {
  std::unique_lock lock(mutex_);
  AssignmentBatch* batch = thread_state.assignments;
  if (batch == nullptr || !value_.defined()) return std::swap(value_, next);
  lock.unlock();
  if (const auto found = batch->positions_.find(this); found != batch->positions_.end()) {
    batch->values_[found->second] = std::move(next);
    return;
  }
  batch->variables_.push_back(shared_from_this());
  batch->values_.push_back(std::move(next));
  batch->positions_.emplace(this, batch->values_.size() - 1);
}

bool VariableState::lend(const Tensor& loaded) {
  const std::lock_guard lock(mutex_);
  const Node& node = Node::of(loaded);
  if (thread_state.assignments != nullptr || waiting_ > 0 || &node != &Node::of(value_) || node.handle_count() != 2) {
    return false;
  }
  borrower_ = std::this_thread::get_id();
  return true;
}

void VariableState::end_loan() {
  const std::lock_guard lock(mutex_);
  borrower_ = {};
  loan_ended_.notify_all();
}

AssignmentBatch::AssignmentBatch() : outer_(std::exchange(thread_state.assignments, this)) {}

AssignmentBatch::~AssignmentBatch() { thread_state.assignments = outer_; }

void AssignmentBatch::commit() {
  if (outer_ == nullptr) evaluate(values_);
  thread_state.assignments = outer_;
  for (std::size_t i = 0; i < values_.size(); ++i) variables_[i]->store(std::move(values_[i]));
}

VariableBindings::VariableBindings() : outer_(std::exchange(thread_state.bindings, this)) {}

VariableBindings::~VariableBindings() { thread_state.bindings = outer_; }

void VariableBindings::bind(const Variable& variable, Tensor value) {
  require_type(VariableState::of(variable), value);
  values_[variable.id()] = std::move(value);
}

Tensor* VariableBindings::find(const Variable& variable) {
  const auto found = values_.find(variable.id());
  return found != values_.end() ? &found->second : nullptr;
}

Variable::Variable(const Tensor& initial_value, VariableOptions options) : state_(std::make_shared<VariableState>()) {
  static std::atomic<std::uint64_t> unnamed = 0;
  state_->name = options.name.empty() ? fmt::format("variable_{}", unnamed++) : std::move(options.name);
  state_->type = type_of(initial_value);
  state_->trainable = options.trainable;
  // A layer that is built on its first call makes its weights inside the trace.
  const Tensor value = thread_state.trace != nullptr ? thread_state.trace->value_now(initial_value) : initial_value;
  require_untraced(*state_, value);
  state_->store(detached_copy(value));
}

Tensor Variable::value() const {
  if (const Tensor* bound = bound_value(*this)) return *bound;
  Tensor current = thread_state.trace != nullptr ? thread_state.trace->read(*this) : VariableState::of(*this).load();
  for (RecordListener* listener : RecordListener::active()) listener->on_variable_read(*this, current);
  return current;
}

void Variable::assign(const Tensor& value) const {
  VariableState& state = VariableState::of(*this);
  require_type(state, value);
  LoopTrace::refuse_in_step("assign a variable");
  if (Tensor* bound = bound_value(*this)) return void(*bound = value);
  if (thread_state.trace != nullptr) return thread_state.trace->assign(*this, detached_copy(value));
  require_untraced(state, value);
  // A value that cannot be computed must not replace one that could.
  if (thread_state.assignments == nullptr) buffer_of(value);
  state.store(detached_copy(value));
}

const std::string& Variable::name() const { return VariableState::of(*this).name; }
const Shape& Variable::shape() const { return VariableState::of(*this).type.shape; }
DType Variable::dtype() const { return VariableState::of(*this).type.dtype; }
bool Variable::trainable() const { return VariableState::of(*this).trainable; }
void Variable::set_trainable(bool trainable) const { VariableState::of(*this).trainable = trainable; }

}  // namespace weft
