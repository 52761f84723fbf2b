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

    traits.reserve_shared(body_->step->frame_bytes());
    for (std::size_t i = 0; i < outputs().size(); ++i) homes_.push_back(choose_home(i));
    states_offset_ = traits.reserve_shared(body_->states.size() * sizeof(void*));
    if (body_->prologue != nullptr) {
      prologue_offset_ = traits.reserve_shared(body_->prologue->frame_bytes());
      for (const Result& result : body_->prologue->results())
        hoisted_offsets_.push_back(traits.reserve_shared(result.bytes));
    }

    traits.algorithm = std::to_string(steps_) + " steps";
    traits.prepared_weights = body_->step->prepared_weights();
    traits.can_fail = body_->step->can_fail();
    for (int i = loop.states + loop.sequences; i < operand_count_; ++i) {
      if (spec.graph()[spec.step.inputs[i]].is(Prim::Constant)) traits.absorbed_inputs.push_back(i);
    }
  }

  void run(const KernelCall& call) const override {
    // A profile shows the loop as one kernel.
    const RunContext context{.cancelled = call.context.cancelled};
    Executable::Frame frame(*body_->step, call.shared_scratch);
    for (int i = 0; i < operand_count_; ++i) frame.set_input(i, call.inputs[i]);
    if (body_->prologue != nullptr) run_prologue(call, context, frame);
    for (std::int64_t turn = 0; turn < steps_; ++turn) {
      const std::int64_t index = reverse_ ? steps_ - 1 - turn : turn;
      for (std::size_t i = 0; i < row_bytes_.size(); ++i) {
        const int operand = first_sequence_ + static_cast<int>(i);
        frame.set_input(operand, call.input<std::byte>(operand) + index * row_bytes_[i]);
      }
      for (std::size_t i = 0; i < outputs().size(); ++i) {
        if (is_written(i)) frame.set_output(outputs()[i], home_of(call, i, turn));
      }
      frame.run(call.workers, context);
      deliver(call, frame, turn, index);
      pass_on_states(call, frame, turn);
    }
  }

 private:
  using Result = Executable::Result;

  /// Where the step writes an output: straight into a stacked result if there is one, else into two buffers in turn.
  struct Home {
    int result = -1;
    /// The result stacks the state that this output becomes, and so has it in the row of the next step.
    bool is_ahead = false;
    std::size_t buffers[2] = {};
  };

  const std::vector<Result>& outputs() const { return body_->step->results(); }
  const Result& wanted(std::size_t result) const { return outputs()[body_->states.size() + result]; }
  bool is_written(std::size_t output) const {
    return outputs()[output].is_computed() && outputs()[output].first_mention == output;
  }

  Home choose_home(std::size_t output) {
    const bool is_state = output < body_->states.size();
    Home home;
    for (int result = 0; result < std::ssize(is_stacked_) && is_written(output); ++result) {
      if (!is_stacked_[result]) continue;
      if (wanted(result).base == outputs()[output].base) return {.result = result};
      if (is_state && wanted(result).input == body_->states[output]) home = {.result = result, .is_ahead = true};
    }
    if (is_state || is_written(output)) {
      for (std::size_t& offset : home.buffers) offset = traits.reserve_shared(outputs()[output].bytes);
    }
    return home;
  }

  std::byte* home_of(const KernelCall& call, std::size_t output, std::int64_t turn) const {
    const Home& home = homes_[output];
    const std::int64_t row_turn = home.is_ahead ? turn + 1 : turn;
    if (home.result < 0 || row_turn == steps_) return call.shared_scratch + home.buffers[turn % 2];
    return call.output<std::byte>(home.result) +
           (reverse_ ? steps_ - 1 - row_turn : row_turn) * outputs()[output].bytes;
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

  void deliver(const KernelCall& call, const Executable::Frame& frame, std::int64_t turn, std::int64_t index) const {
    for (int result = 0; result < std::ssize(is_stacked_); ++result) {
      if (!is_stacked_[result] && turn + 1 < steps_) continue;
      const Result& value = wanted(result);
      std::byte* const to = call.output<std::byte>(result) + (is_stacked_[result] ? index * value.bytes : 0);
      if (to != frame.output(value)) std::memcpy(to, frame.output(value), value.bytes);
    }
  }

  /// All are found before any is set, since one state may become another.
  void pass_on_states(const KernelCall& call, Executable::Frame& frame, std::int64_t turn) const {
    auto* const next = reinterpret_cast<const void**>(call.shared_scratch + states_offset_);
    for (std::size_t i = 0; i < body_->states.size(); ++i) {
      const Result& value = outputs()[i];
      next[i] = frame.output(value);
      // The buffer that it is in will be written again before it is read.
      if (value.input >= 0) next[i] = std::memcpy(home_of(call, i, turn), next[i], value.bytes);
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
  /// For each output of the step.
  std::vector<Home> homes_;
  std::size_t states_offset_;
  std::size_t prologue_offset_ = 0;
  std::vector<std::size_t> hoisted_offsets_;
};

}  // namespace

KernelPtr make_loop_kernel(const KernelSpec& spec, const std::vector<ValueId>& results) {
  return std::make_unique<LoopKernel>(spec, results);
}

}  // namespace weft::cpu
