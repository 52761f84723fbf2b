#include "backend/cpu/loop_kernel.h"

#include <cstring>

#include "backend/cpu/loop_body.h"
#include "backend/cpu/placement.h"

namespace weft::cpu {
namespace {

class LoopKernel final : public Kernel {
 public:
  LoopKernel(const KernelSpec& spec, const std::vector<ValueId>& results) {
    const LoopAttrs& loop = spec.anchor().as<LoopAttrs>();
    steps_ = loop.steps;
    reverse_ = loop.reverse;
    first_sequence_ = loop.states;
    operand_count_ = spec.operand_count();
    for (int i = 0; i < loop.sequences; ++i) row_bytes_.push_back(spec.operand(loop.states + i).bytes() / steps_);
    std::vector<ValueId> wanted;
    for (const ValueId result : results) {
      const auto [value, stacked] = spec.graph()[result].as<LoopResultAttrs>();
      wanted.push_back(value);
      is_stacked_.push_back(stacked);
    }
    body_ = LoopBody::of(spec, wanted);

    traits.reserve_shared(body_->iteration->frame_bytes());
    for (std::size_t i = 0; i < outputs().size(); ++i) destinations_.push_back(choose_destination(i));
    states_offset_ = traits.reserve_shared(body_->states.size() * sizeof(void*));
    if (body_->prologue != nullptr) {
      prologue_offset_ = traits.reserve_shared(body_->prologue->frame_bytes());
      for (const Result& result : body_->prologue->results())
        hoisted_offsets_.push_back(traits.reserve_shared(result.bytes));
    }

    traits.algorithm = std::to_string(steps_) + " steps";
    traits.prepared_weights = body_->iteration->prepared_weights();
    traits.can_fail = body_->iteration->can_fail();
    for (int i = loop.states + loop.sequences; i < operand_count_; ++i) {
      if (spec.graph()[spec.step.inputs[i]].is(Prim::Constant)) traits.absorbed_inputs.push_back(i);
    }
  }

  void run(const KernelCall& call) const override {
    // The body runs without the observer, so that a profile shows the loop as one kernel.
    const RunContext context{.cancelled = call.context.cancelled};
    Executable::Frame frame(*body_->iteration, call.shared_scratch);
    for (int i = 0; i < operand_count_; ++i) frame.set_input(i, call.inputs[i]);
    if (body_->prologue != nullptr) run_prologue(call, context, frame);
    for (std::int64_t iteration = 0; iteration < steps_; ++iteration) {
      const std::int64_t index = reverse_ ? steps_ - 1 - iteration : iteration;
      for (std::size_t i = 0; i < row_bytes_.size(); ++i) {
        const int operand = first_sequence_ + static_cast<int>(i);
        frame.set_input(operand, call.input<std::byte>(operand) + index * row_bytes_[i]);
      }
      for (std::size_t i = 0; i < outputs().size(); ++i) {
        if (is_written(i)) frame.set_output(outputs()[i], destination_of(call, i, iteration));
      }
      frame.run(call.workers, context);
      deliver(call, frame, iteration, index);
      pass_on_states(call, frame, iteration);
    }
  }

 private:
  using Result = Executable::Result;

  /// Where an iteration writes one of its outputs: straight into a stacked result if there is one, or else into two
  /// buffers in turn.
  struct Destination {
    int result = -1;
    /// Whether the result stacks the state that this output becomes. The output then belongs in the next iteration's
    /// row.
    bool is_ahead = false;
    std::size_t buffers[2] = {};
  };

  const std::vector<Result>& outputs() const { return body_->iteration->results(); }
  const Result& wanted(std::size_t result) const { return outputs()[body_->states.size() + result]; }
  bool is_written(std::size_t output) const {
    return outputs()[output].is_computed() && outputs()[output].first_output == output;
  }

  Destination choose_destination(std::size_t output) {
    const bool is_state = output < body_->states.size();
    Destination destination;
    for (int result = 0; result < std::ssize(is_stacked_) && is_written(output); ++result) {
      if (!is_stacked_[result]) continue;
      if (wanted(result).base == outputs()[output].base) return {.result = result};
      if (is_state && wanted(result).input == body_->states[output]) destination = {.result = result, .is_ahead = true};
    }
    if (is_state || is_written(output)) {
      for (std::size_t& offset : destination.buffers) offset = traits.reserve_shared(outputs()[output].bytes);
    }
    return destination;
  }

  std::byte* destination_of(const KernelCall& call, std::size_t output, std::int64_t iteration) const {
    const Destination& destination = destinations_[output];
    const std::int64_t row_iteration = destination.is_ahead ? iteration + 1 : iteration;
    if (destination.result < 0 || row_iteration == steps_)
      return call.shared_scratch + destination.buffers[iteration % 2];
    return call.output<std::byte>(destination.result) +
           (reverse_ ? steps_ - 1 - row_iteration : row_iteration) * outputs()[output].bytes;
  }

  void run_prologue(const KernelCall& call, const RunContext& context, Executable::Frame& step) const {
    Executable::Frame frame(*body_->prologue, call.shared_scratch + prologue_offset_);
    for (int i = 0; i < operand_count_; ++i) frame.set_input(i, call.inputs[i]);
    for (std::size_t i = 0; i < hoisted_offsets_.size(); ++i) {
      frame.set_output(body_->prologue->results()[i], call.shared_scratch + hoisted_offsets_[i]);
      step.set_input(operand_count_ + i, call.shared_scratch + hoisted_offsets_[i]);
    }
    frame.run(call.workers, context);
  }

  void deliver(const KernelCall& call, const Executable::Frame& frame, std::int64_t iteration,
               std::int64_t index) const {
    for (int result = 0; result < std::ssize(is_stacked_); ++result) {
      if (!is_stacked_[result] && iteration + 1 < steps_) continue;
      const Result& value = wanted(result);
      std::byte* const to = call.output<std::byte>(result) + (is_stacked_[result] ? index * value.bytes : 0);
      if (to != frame.output(value)) std::memcpy(to, frame.output(value), value.bytes);
    }
  }

  /// Makes this iteration's outputs the next one's states. All are read before any is set, since one state may become
  /// another.
  void pass_on_states(const KernelCall& call, Executable::Frame& frame, std::int64_t iteration) const {
    auto* const next = reinterpret_cast<const void**>(call.shared_scratch + states_offset_);
    for (std::size_t i = 0; i < body_->states.size(); ++i) {
      const Result& value = outputs()[i];
      next[i] = frame.output(value);
      // An output that is just an input is copied, because the next iteration may overwrite that input's buffer before
      // reading it.
      if (value.input >= 0) next[i] = std::memcpy(destination_of(call, i, iteration), next[i], value.bytes);
    }
    for (std::size_t i = 0; i < body_->states.size(); ++i) frame.set_input(body_->states[i], next[i]);
  }

  std::shared_ptr<const LoopBody> body_;
  std::int64_t steps_;
  bool reverse_;
  int first_sequence_;
  int operand_count_;
  std::vector<std::size_t> row_bytes_;
  std::vector<bool> is_stacked_;
  /// One for each output of an iteration.
  std::vector<Destination> destinations_;
  std::size_t states_offset_;
  std::size_t prologue_offset_ = 0;
  std::vector<std::size_t> hoisted_offsets_;
};

}  // namespace

KernelPtr make_loop_kernel(const KernelSpec& spec, const std::vector<ValueId>& results) {
  return std::make_unique<LoopKernel>(spec, results);
}

}  // namespace weft::cpu
