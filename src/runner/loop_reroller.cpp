#include "runner/loop_reroller.h"

#include <algorithm>
#include <cstring>

#include "backend/reference/reference_backend.h"
#include "core/numbers.h"
#include "engine/record.h"
#include "weft/limits.h"

namespace weft::runner {
namespace {

void require_rollable(bool condition) {
  if (!condition) throw TraceError("the loop cannot be one plan");
}

bool is_same_node(const Tensor& a, const Tensor& b) {
  return a.defined() == b.defined() && (!a.defined() || &Node::of(a) == &Node::of(b));
}

/// The loop's induction variables: the small integer values in its body that depend on no data. Running only those on
/// the host gives the trip count and the list indices before the loop runs.
class Counters {
 public:
  Counters(const Graph& body, const Tensors& operands) : body_(body), values_(body.nodes.size()) {
    std::vector<bool> known(body.nodes.size());
    for (std::size_t i = 0; i < operands.size(); ++i) {
      known[body.inputs[i]] = is_few_integers(body[body.inputs[i]]) && Node::of(operands[i]).is_stored();
    }
    for (bool again = true; std::exchange(again, false);) {
      for (ValueId id = 0; id < body.size(); ++id) {
        const GraphNode& node = body[id];
        if (node.is_leaf()) continue;
        known[id] = is_few_integers(node) && !node.is(PrimKind::Loop) && !node.is(Prim::Host) &&
                    std::all_of(node.inputs.begin(), node.inputs.end(), [&](ValueId input) { return known[input]; });
      }
      for (std::size_t i = 0; i < body.outputs.size(); ++i) {
        if (!known[body.inputs[i]] || known[body.outputs[i]]) continue;
        known[body.inputs[i]] = false;
        again = true;
      }
    }
    for (ValueId id = 0; id < body.size(); ++id) {
      if (known[id]) values_[id].resize(body[id].type.elements() + Buffer::kSlack);
    }
    for (std::size_t i = 0; i < operands.size(); ++i) {
      const ValueId id = body.inputs[i];
      if (known[id]) std::memcpy(values_[id].data(), buffer_of(operands[i])->data(), body[id].type.bytes());
    }
  }

  bool knows(ValueId id) const { return !values_[id].empty(); }
  std::int64_t first_of(ValueId id) const { return number_at<std::int64_t>(values_[id].data(), body_[id].dtype(), 0); }
  Tensor tensor_of(ValueId id) const {
    return from_buffer(body_[id].type, Buffer::copy_of(values_[id].data(), body_[id].type.bytes()));
  }

  void compute() {
    for (ValueId id = 0; id < body_.size(); ++id) {
      if (!knows(id) || body_[id].is_leaf()) continue;
      operands_.clear();
      for (const ValueId input : body_[id].inputs) operands_.push_back({values_[input].data(), &body_[input].type});
      reference::compute(body_[id], operands_, values_[id].data());
    }
  }

  void advance() {
    next_.resize(body_.outputs.size());
    for (std::size_t i = 0; i < next_.size(); ++i) next_[i] = values_[body_.outputs[i]];
    for (std::size_t i = 0; i < next_.size(); ++i) {
      if (knows(body_.inputs[i])) values_[body_.inputs[i]] = next_[i];
    }
  }

 private:
  static bool is_few_integers(const GraphNode& node) {
    constexpr std::int64_t kMostElements = 16;
    return (is_integer(node.dtype()) || node.dtype() == DType::Bool) && node.type.elements() <= kMostElements;
  }

  const Graph& body_;
  std::vector<std::vector<std::int64_t>> values_;
  std::vector<std::vector<std::int64_t>> next_;
  std::vector<ArrayView> operands_;
};

}  // namespace

void LoopReroller::set_condition(const Tensor& condition) {
  require_rollable(!condition_.defined() && condition.rank() == 0);
  condition_ = condition;
}

bool LoopReroller::is_condition(const Tensor& value) const { return is_same_node(condition_, value); }

void LoopReroller::note_read(const Handle& list) {
  require_rollable(!lists_written_.contains(list.origin()));
  lists_read_.insert(list.origin());
}

void LoopReroller::note_index(const Tensor& index, std::int64_t size) {
  require_rollable(is_integer(index.dtype()) && index.size() == 1);
  indices_.push_back({index, size});
}

void LoopReroller::note_write(const Handle& list, const Tensor& index, std::int64_t size, const Tensor& item,
                              Write write) {
  require_rollable(!lists_read_.contains(list.origin()) && lists_written_.insert(list.origin()).second &&
                   item.size() > 0 && item.dtype() != DType::String);
  note_index(index, size);
  indices_.back().item = item;
  indices_.back().write = std::move(write);
}

Tensors LoopReroller::trace_iteration(const Tensors& earlier, const Values& state, const Iterate& iterate) {
  Values symbolic = state;
  for (std::size_t i = 0; i < state.size(); ++i) {
    if (is_same_node(earlier[i], state[i].tensor)) continue;
    require_rollable(state[i].tensor.defined());
    symbolic[i].tensor = trace_.state(state[i].tensor);
    changing_.push_back(i);
  }
  next_ = iterate(std::move(symbolic));
  require_rollable(condition_.defined() && next_.size() == state.size());

  Tensors next_states;
  for (std::size_t i = 0; i < state.size(); ++i) {
    const Value& next = next_[i];
    require_rollable(next.alive == state[i].alive && (next.handle == nullptr) == (state[i].handle == nullptr));
    if (next.handle != nullptr) {
      require_rollable(next.handle == state[i].handle || next.handle->origin() == state[i].handle.get());
    } else if (std::binary_search(changing_.begin(), changing_.end(), i)) {
      require_rollable(next.tensor.defined());
      next_states.push_back(next.tensor);
    } else {
      require_rollable(is_same_node(next.tensor, state[i].tensor));
    }
  }
  Tensors outputs = {condition_};
  for (const Index& index : indices_) {
    outputs.push_back(index.value);
    if (index.write) outputs.push_back(index.item);
  }
  trace_.close(next_states, outputs);
  return next_states;
}

std::int64_t LoopReroller::count_steps(Tensors& final_counters) {
  Counters counters(trace_.body(), trace_.operands());
  const ValueId condition = trace_.value_of(condition_);
  require_rollable(counters.knows(condition));
  for (const Index& index : indices_) require_rollable(counters.knows(trace_.value_of(index.value)));
  std::int64_t steps = 0;
  for (counters.compute(); counters.first_of(condition) != 0; counters.compute()) {
    // A loop that is too long, or an index outside its list, is left to the interpreter, which reports it.
    require_rollable(++steps + kIterationsBeforeRolling <= limits().loop_iterations);
    thread_state.run.throw_if_cancelled();
    for (Index& index : indices_) {
      index.in_each_step.push_back(counters.first_of(trace_.value_of(index.value)));
      require_rollable(index.in_each_step.back() >= 0 && index.in_each_step.back() < index.size);
    }
    counters.advance();
  }
  for (std::size_t i = 0; i < changing_.size(); ++i) {
    const ValueId id = trace_.body().inputs[i];
    final_counters.push_back(counters.knows(id) ? counters.tensor_of(id) : Tensor());
  }
  return steps;
}

void LoopReroller::roll(const Tensors& earlier, Values& state, const Iterate& iterate) {
  Tensors next_states;
  Tensors counters;
  std::int64_t steps = 0;
  try {
    next_states = trace_iteration(earlier, state, iterate);
    steps = count_steps(counters);
  } catch (const Error&) {
    return;  // The interpreter runs the loop instead, and raises the error again if the graph is at fault.
  }
  if (steps == 0) return;

  trace_.run(steps);
  for (std::size_t i = 0; i < changing_.size(); ++i) {
    next_[changing_[i]].tensor = counters[i].defined() ? counters[i] : trace_.last(next_states[i]);
  }
  for (const Index& index : indices_) {
    if (index.write) index.write(index.in_each_step, trace_.stacked(index.item));
  }
  state = std::move(next_);
}

}  // namespace weft::runner
