#include "runner/interpreter.h"

#include <algorithm>

#include "core/check.h"
#include "engine/record.h"
#include "weft/engine.h"
#include "weft/limits.h"

namespace weft::runner {
namespace {

/// Past this, an unrolled loop takes longer to plan than to interpret many times over.
constexpr std::int64_t kMostUnrolledInstructions = 20'000;

/// Already names its node, so the calls and loops around that node pass it on as it is.
class NodeError : public Error {
 public:
  using Error::Error;
};

Value read_slot(const Instruction::Input& input, Values& slots) {
  return input.is_last ? std::exchange(slots[input.slot], {}) : slots[input.slot];
}

}  // namespace

Values Interpreter::run(const GraphProgram& program, Values inputs, const Observer& observer) {
  return run_program(program, std::move(inputs), observer);
}

Values Interpreter::call(const GraphProgram& program, Values arguments) {
  // Functions that each call the next twice would otherwise run for ever, from a file of a few lines.
  if (loop_depth_ == 0 && ++calls_outside_loops_ > limits().model_nodes) {
    fail("the model calls functions more than {} times (limits().model_nodes)", limits().model_nodes);
  }
  return run_program(program, std::move(arguments));
}

void Interpreter::begin_effect() const {
  if (tracing_ || reroller_ != nullptr) throw TraceError("the model has effects, such as changing a variable");
}

Values Interpreter::run_program(const GraphProgram& program, Values inputs, const Observer& observer) {
  Values slots(program.slot_count);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (program.inputs[i] < 0) continue;
    if (observer) observer(program.inputs[i], inputs[i]);
    slots[program.inputs[i]] = std::move(inputs[i]);
  }
  inputs.clear();
  run_frame(program, program.frames[0], slots, observer);
  Values outputs;
  outputs.reserve(program.outputs.size());
  for (const int slot : program.outputs) {
    if (!slots[slot].alive) fail("'{}' is on a branch that was not taken", program.output_names[outputs.size()]);
    outputs.push_back(slots[slot]);
  }
  return outputs;
}

void Interpreter::run_frame(const GraphProgram& program, const Frame& frame, Values& slots, const Observer& observer) {
  // A guard restores the depth, because the loop reroller catches errors and this interpreter then goes on.
  const auto leave = [](int* depth) { --*depth; };
  const std::unique_ptr<int, decltype(leave)> at_exit(&call_depth_, leave);
  if (++call_depth_ > limits().nesting) {
    fail("function calls and loops nest deeper than {} (limits().nesting)", limits().nesting);
  }
  if (loop_depth_ > 0) instructions_in_loops_ += static_cast<std::int64_t>(frame.instructions.size());
  for (const Instruction& instruction : frame.instructions) {
    if (instruction.op == nullptr) {
      run_loop(program, program.frames[instruction.frame], slots);
      for (const Instruction::Input& outer : instruction.controls) slots[outer.slot] = {};
      continue;
    }
    try {
      run_instruction(instruction, slots);
    } catch (const TraceError&) {
      throw;
    } catch (const NodeError&) {
      throw;
    } catch (const Error& error) {
      throw NodeError(fmt::format("node '{}' ({}): {}", instruction.op->name(), instruction.op->type(), error.what()));
    }
    if (!observer) continue;
    for (const Instruction::Output& output : instruction.outputs) observer(output.slot, slots[output.slot]);
  }
}

bool Interpreter::run_iteration(const GraphProgram& program, const Frame& frame, Values& slots) {
  run_frame(program, frame, slots);
  for (const int slot : frame.initial) slots[slot] = {};
  const bool left = std::any_of(frame.exits.begin(), frame.exits.end(), [&](int slot) { return slots[slot].alive; });
  bool again = false;
  for (const Frame::Carry& carry : frame.carried) {
    Value value = std::exchange(slots[carry.from], {});
    if (left) value = {};
    again = again || value.alive;
    keep_past_iteration(value.tensor);
    slots[carry.to] = std::move(value);
  }
  return again;
}

void Interpreter::run_loop(const GraphProgram& program, const Frame& frame, Values& slots) {
  const auto take_state = [&](Values& from) {
    Values state;
    for (const Frame::Carry& carry : frame.carried) state.push_back(std::exchange(from[carry.to], {}));
    return state;
  };
  const auto put_state = [&](Values& state, Values& to) {
    for (std::size_t i = 0; i < state.size(); ++i) to[frame.carried[i].to] = std::move(state[i]);
  };
  for (Loop loop(*this); run_iteration(program, frame, slots);) {
    loop.end_iteration();
    if (!loop.may_roll()) continue;
    Values state = take_state(slots);
    loop.roll(state, [&](Values symbolic) {
      Values copy = slots;
      put_state(symbolic, copy);
      run_iteration(program, frame, copy);
      return take_state(copy);
    });
    put_state(state, slots);
  }
}

void Interpreter::run_instruction(const Instruction& instruction, Values& slots) {
  bool all_alive = true;
  bool any_alive = false;
  for (const Instruction::Input& control : instruction.controls) all_alive &= read_slot(control, slots).alive;
  Values inputs;
  inputs.reserve(instruction.inputs.size());
  for (const Instruction::Input& input : instruction.inputs) {
    inputs.push_back(read_slot(input, slots));
    all_alive &= inputs.back().alive;
    any_alive |= inputs.back().alive;
  }
  if (!(instruction.is_merge ? any_alive : all_alive)) {
    for (const Instruction::Output& output : instruction.outputs) slots[output.slot] = {};
    return;
  }
  Values results = instruction.op->run(*this, inputs);
  for (const Instruction::Output& output : instruction.outputs) {
    if (output.position >= std::ssize(results)) {
      fail("output {} is needed, and it has {} outputs", output.position, results.size());
    }
    slots[output.slot] = output.position < 0 ? Value::token() : std::move(results[output.position]);
  }
}

void Interpreter::keep_past_iteration(const Tensor& value) {
  if (loop_depth_ > 0 && !tracing_ && value.defined() && !Node::of(value).is_stored() && !is_traced(value)) {
    kept_.push_back(value);
  }
}

Interpreter::Loop::Loop(Interpreter& interpreter) : interpreter_(interpreter) { ++interpreter_.loop_depth_; }
Interpreter::Loop::~Loop() { --interpreter_.loop_depth_; }

bool Interpreter::Loop::may_roll() const {
  return iterations_ > 0 && iterations_ <= LoopReroller::kIterationsBeforeRolling && LoopTrace::is_wanted();
}

void Interpreter::Loop::roll(Values& state, const LoopReroller::Iterate& iterate) {
  if (!may_roll()) return;
  if (iterations_ < LoopReroller::kIterationsBeforeRolling) {
    for (const Value& value : state) earlier_.push_back(value.tensor);
    return;
  }
  const Tensors earlier = std::move(earlier_);
  if (earlier.size() != state.size()) return;
  LoopReroller reroller;
  LoopReroller* const outer = std::exchange(interpreter_.reroller_, &reroller);
  const auto restore = [&](void*) { interpreter_.reroller_ = outer; };
  const std::unique_ptr<void, decltype(restore)> at_exit(this, restore);
  reroller.roll(earlier, state, iterate);
}

void Interpreter::Loop::end_iteration() {
  if (++iterations_ > limits().loop_iterations) {
    fail("a loop has not ended after {} iterations (limits().loop_iterations)", limits().loop_iterations);
  }
  if (interpreter_.tracing_ && interpreter_.instructions_in_loops_ > kMostUnrolledInstructions) {
    throw TraceError("the model has a loop that is too long to unroll");
  }
  if (!interpreter_.kept_.empty()) evaluate(std::exchange(interpreter_.kept_, {}));
}

}  // namespace weft::runner
