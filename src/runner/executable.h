// A program that runs as one cached plan if it can, and else as lazy segments.
#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>
#include <string>

#include "engine/evaluate.h"
#include "runner/stages.h"
#include "weft/compile.h"

namespace weft::runner {

class Executable {
 public:
  /// Identifies the state that plans hold as constants, such as a graph's variables. When it changes, the plans are
  /// made again.
  using Revision = std::pair<std::uint64_t, std::shared_ptr<const void>>;
  using Convert = std::function<Tensor(std::size_t position, const Tensor& value)>;

  /// What a format adds. Each may be left out.
  struct Hooks {
    /// Between the types that callers use and those that the graph holds. Both are part of the plan.
    Convert convert_input = {};
    Convert convert_output = {};
    MakeInterpreter make_interpreter = [](bool tracing) { return std::make_unique<Interpreter>(tracing); };
    std::function<Revision()> revision = {};
  };

  /// `captured` are the program's last inputs, which stay the same.
  Executable(GraphProgram program, Values captured, Hooks hooks);

  Tensors run(const Tensors& inputs) const;
  std::string describe(const Tensors& inputs, PlanFormat format) const;

 private:
  /// Records the ops of one call: into a trace if there is a `tracer`, and otherwise as lazy work.
  Tensors interpret(const Tensors& inputs, PartitioningTracer* tracer) const;
  Tensors run_segments(const Tensors& inputs) const;
  CompiledFunction compiled() const;

  const GraphProgram program_;
  const Values captured_;
  const Hooks hooks_;
  SegmentCache segments_;
  mutable std::atomic<bool> traceable_ = true;

  mutable std::mutex mutex_;
  mutable std::optional<CompiledFunction> compiled_;
  mutable Revision compiled_revision_;
};

}  // namespace weft::runner
