// Lowers the instructions of a program to lazy ops.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "runner/graph_program.h"
#include "runner/loop_reroller.h"

namespace weft::runner {

/// One call of a model, on one thread. A format whose operators need more, such as variables, derives from it.
class Interpreter {
 public:
  using Observer = std::function<void(int slot, const Value& value)>;

  /// While `tracing`, whatever one cached plan cannot do throws `TraceError`.
  explicit Interpreter(bool tracing) : tracing_(tracing) {}
  virtual ~Interpreter() = default;

  /// Errors name the node. `observer` is shown the inputs, and what each instruction of the top level gives.
  virtual Values run(const GraphProgram& program, Values inputs, const Observer& observer = {});
  /// For an operator that holds a program, such as a function or the body of a loop.
  Values call(const GraphProgram& program, Values arguments);

  bool tracing() const { return tracing_; }
  /// Null except while one iteration is being traced as the body for all that remain of a loop.
  LoopReroller* reroller() const { return reroller_; }
  /// An op calls this before a side effect, such as changing a variable. It throws `TraceError` while tracing, since a
  /// cached plan would not repeat the effect.
  void begin_effect() const;

  /// Lives as long as one loop runs.
  class Loop {
   public:
    explicit Loop(Interpreter& interpreter);
    Loop(const Loop&) = delete;
    Loop& operator=(const Loop&) = delete;
    ~Loop();

    /// Checks the limits. Outside a trace it computes what the iteration made, so that all iterations share one plan.
    void end_iteration();
    /// Call it between two iterations. After the second, it tries to record all that remain as one Loop, and if that
    /// works, `state` becomes the final state.
    void roll(Values& state, const LoopReroller::Iterate& iterate);
    /// Whether `roll` has anything to do now.
    bool may_roll() const;

   private:
    Interpreter& interpreter_;
    std::int64_t iterations_ = 0;
    Tensors earlier_;
  };

  /// Inside a loop, has `value` computed at the end of this iteration, so that pending work does not grow with the
  /// loop.
  void keep_past_iteration(const Tensor& value);

 private:
  Values run_program(const GraphProgram& program, Values inputs, const Observer& observer = {});
  void run_frame(const GraphProgram& program, const Frame& frame, Values& slots, const Observer& observer = {});
  /// Returns whether the loop has another iteration.
  bool run_iteration(const GraphProgram& program, const Frame& frame, Values& slots);
  void run_loop(const GraphProgram& program, const Frame& frame, Values& slots);
  void run_instruction(const Instruction& instruction, Values& slots);

  const bool tracing_;
  int call_depth_ = 0;
  int loop_depth_ = 0;
  std::int64_t instructions_in_loops_ = 0;
  std::int64_t calls_outside_loops_ = 0;
  Tensors kept_;
  LoopReroller* reroller_ = nullptr;
};

using MakeInterpreter = std::function<std::unique_ptr<Interpreter>(bool tracing)>;

}  // namespace weft::runner
