// Lowers the steps of a program to lazy ops.
#pragma once

#include <cstdint>
#include <string_view>

#include "graph_model/run/library.h"
#include "graph_model/run/loop_roller.h"
#include "graph_model/run/model_state.h"

namespace weft::tf {

/// One call of a model, on one thread.
class Interpreter {
 public:
  using Observer = std::function<void(int slot, const Value& value)>;

  /// While `tracing`, whatever one cached plan cannot do throws `TraceError`.
  Interpreter(const Library& library, ModelState& state, bool tracing);

  /// Errors name the node. If an op is not supported, the error lists all such ops in the program.
  /// `observer` is shown the inputs, and what each step of the top level gives.
  Values run(const Program& program, Values inputs, const Observer& observer = {});
  Values call(std::string_view function, Values arguments);

  ModelState& state() const { return state_; }
  bool tracing() const { return tracing_; }
  /// Null unless this is the one iteration that stands for the rest of a loop.
  LoopRoller* roller() const { return roller_; }
  /// Comes before whatever has to happen on every call.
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
    /// Comes between two iterations. At one point early on, it tries to make all that remain at once.
    void roll(Values& state, const LoopRoller::Iterate& iterate);
    /// Whether `roll` has anything to do now.
    bool may_roll() const;

   private:
    Interpreter& interpreter_;
    std::int64_t iterations_ = 0;
    Tensors earlier_;
  };

  /// Notes a value that outlives the current iteration, if there is one.
  void keep_past_iteration(const Tensor& value);

 private:
  Values run_program(const Program& program, Values inputs, const Observer& observer = {});
  void run_frame(const Program& program, const Frame& frame, Values& slots, const Observer& observer = {});
  /// Returns whether there is another.
  bool run_iteration(const Program& program, const Frame& frame, Values& slots);
  void run_loop(const Program& program, const Frame& frame, Values& slots);
  void run_step(const Step& step, Values& slots);
  Values run_op(const Step& step, Values& inputs);

  const Library& library_;
  ModelState& state_;
  const bool tracing_;
  const RegisteredOps registered_;
  int call_depth_ = 0;
  int loop_depth_ = 0;
  std::int64_t steps_in_loops_ = 0;
  std::int64_t calls_outside_loops_ = 0;
  Tensors kept_;
  LoopRoller* roller_ = nullptr;
};

}  // namespace weft::tf
