// Loop rerolling: turns the remaining iterations of a graph's loop into one Loop primitive, whose plan serves every
// length. The loop must be driven by counters, keep its shapes, and either only read or only fill each of its lists.
#pragma once

#include <functional>
#include <set>

#include "engine/loop_trace.h"
#include "runner/value.h"

namespace weft::runner {

class LoopReroller {
 public:
  /// The interpreter runs this many itself. The first may start from other shapes than the rest, and the second shows
  /// which values change.
  static constexpr int kIterationsBeforeRolling = 2;

  /// Runs one iteration, which calls `set_condition`, and gives the next state.
  using Iterate = std::function<Values(Values state)>;
  using Write = std::function<void(const Ints& indices, const Tensor& rows)>;

  /// `earlier` has the tensors of `state` from one iteration before. If the loop can be rolled, `state` becomes its
  /// final state. Otherwise `state` is unchanged.
  void roll(const Tensors& earlier, Values& state, const Iterate& iterate);

  // The ops of the traced iteration call these. Each throws `TraceError` for what cannot be rolled.

  /// Whether the value differs from iteration to iteration.
  bool varies(const Tensor& value) const { return trace_.is_in_step(value); }
  void set_condition(const Tensor& condition);
  bool is_condition(const Tensor& value) const;
  void note_read(const Handle& list);
  /// An index that must stay within a list of this size.
  void note_index(const Tensor& index, std::int64_t size);
  /// `write` is called after the loop, with the index and the item of each iteration.
  void note_write(const Handle& list, const Tensor& index, std::int64_t size, const Tensor& item, Write write);

 private:
  struct Index {
    Tensor value;
    std::int64_t size;
    Ints in_each_step = {};
    Tensor item = {};
    Write write = {};
  };

  /// Returns the next values of the states that change, whose positions it sets.
  Tensors trace_iteration(const Tensors& earlier, const Values& state, const Iterate& iterate);
  /// Runs the counters alone. Returns the number of steps, and sets each state that is a counter to its last value.
  std::int64_t count_steps(Tensors& counters);

  LoopTrace trace_;
  Tensor condition_;
  std::vector<Index> indices_;
  std::set<const void*> lists_read_;
  std::set<const void*> lists_written_;
  std::vector<std::size_t> changing_;
  Values next_;
};

}  // namespace weft::runner
