#include "ops/scan.h"

#include "engine/loop_trace.h"
#include "weft/ops/shape.h"

namespace weft {

Scan::Scan(const Tensors& initial_states, const Tensors& sequences, const StepFunction& step) {
  if (sequences[0].dim(0) > 1 && LoopTrace::is_wanted() && roll(initial_states, sequences, step)) return;
  std::vector<Tensors> all_rows;
  for (const Tensor& sequence : sequences) all_rows.push_back(unstack(sequence));
  for (std::size_t index = 0; index < all_rows[0].size(); ++index) {
    Tensors rows;
    for (const Tensors& sequence : all_rows) rows.push_back(sequence[index]);
    StepResult next = step(index == 0 ? initial_states : std::exchange(steps_.back().states, {}), rows);
    steps_.push_back(std::move(next));
  }
}

Scan::~Scan() = default;

bool Scan::roll(const Tensors& initial_states, const Tensors& sequences, const StepFunction& step) {
  auto loop = std::make_unique<LoopTrace>();
  StepResult traced;
  try {
    Tensors states;
    Tensors rows;
    for (const Tensor& initial : initial_states) states.push_back(loop->state(initial));
    for (const Tensor& sequence : sequences) rows.push_back(loop->row(sequence));
    traced = step(states, rows);
    loop->close(traced.states, traced.outputs);
  } catch (const TraceError&) {
    // The step may need to read values, which it can once unrolled. Any other error is raised again there.
    return false;
  }
  loop->run(sequences[0].dim(0));
  loop_ = std::move(loop);
  steps_ = {std::move(traced)};
  return true;
}

Tensors Scan::final_states() const {
  Tensors states = steps_.back().states;
  for (Tensor& state : states) state = loop_ != nullptr ? loop_->last(state) : state;
  return states;
}

Tensor Scan::last(std::size_t output) const {
  const Tensor& value = steps_.back().outputs[output];
  return loop_ != nullptr ? loop_->last(value) : value;
}

Tensor Scan::stacked(std::size_t output, int axis) const {
  if (loop_ != nullptr) return swap_axes(loop_->stacked(steps_[0].outputs[output]), 0, axis);
  Tensors rows;
  for (const StepResult& step : steps_) rows.push_back(step.outputs[output]);
  return stack(rows, axis);
}

}  // namespace weft
