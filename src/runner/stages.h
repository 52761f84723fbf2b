// Cuts a program into the stages whose shapes change from call to call, and those whose shapes stay.
#pragma once

#include <mutex>

#include "engine/stage.h"
#include "runner/interpreter.h"

namespace weft::runner {

/// What two traces have shown of a slot.
struct SlotHistory {
  /// Whether its type differed between the traces, or its value if that is known while tracing.
  bool changes;
  bool is_traced;
};

class PartitionedProgram {
 public:
  /// Null unless most instructions see no change. The first `fed` inputs are given on each call, and the others stay
  /// the same.
  static std::unique_ptr<PartitionedProgram> split(const GraphProgram& program, std::size_t fed,
                                                   const std::vector<SlotHistory>& slots);

  /// As `Interpreter::run`, inside a trace.
  Values run(Interpreter& interpreter, Values inputs) const;

 private:
  friend class StagePartitioner;

  struct Part {
    GraphProgram program;
    /// Slots of the whole program. The part takes `fed`, and then `fixed`.
    std::vector<int> fed;
    std::vector<int> fixed;
    std::vector<int> results;
    /// Shared by parts that do the same, as the attention of all layers does.
    std::shared_ptr<const Stage> stage;
  };

  explicit PartitionedProgram(const GraphProgram& whole) : whole_(whole) {}

  const GraphProgram& whole_;
  std::vector<Part> parts_;
  /// Gives the outputs that depend on no input. It has no stage.
  Part constant_outputs_;
};

/// Traces a program, and compares the trace with the one before. If few instructions see a change, it partitions the
/// program into stages, and traces those from then on.
class PartitioningTracer {
 public:
  PartitioningTracer(const GraphProgram& program, std::size_t fed);

  Values trace(const MakeInterpreter& make_interpreter, Values inputs);

 private:
  Values trace_and_compare(Interpreter& interpreter, Values inputs);
  void give_up();

  const GraphProgram& program_;
  const std::size_t fed_;

  std::mutex mutex_;
  std::int64_t traces_ = 0;
  bool has_given_up_ = false;
  /// For each slot, the type and the known value that it had in the last trace.
  std::vector<Fingerprint> last_trace_;
  std::shared_ptr<const PartitionedProgram> partitioned_;
};

}  // namespace weft::runner
