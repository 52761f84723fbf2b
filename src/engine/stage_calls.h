// The stages that a traced function runs before its own graph.
#pragma once

#include "engine/adaptive_plan.h"
#include "engine/checks.h"
#include "weft/variable.h"

namespace weft {

/// Where an operand of a traced function comes from on each call.
struct TraceSource {
  enum Kind : std::uint8_t { Argument, VariableValue, RandomKey, StageResult } kind;
  std::size_t argument = 0;
  Variable variable = {};
};

/// A stage for one set of input types and known values.
struct StagePlan final : CacheEntry {
  StagePlan(Graph graph, AdaptivePlan::Policy policy, std::vector<TraceSource> input_sources, Tensors known);
  Footprint footprint() const override { return plan.footprint(); }

  const std::vector<TraceSource> sources;
  /// One for each result. Undefined for those that the plan computes.
  const Tensors known_results;
  const EarlyChecks checks;
  AdaptivePlan plan;
};

/// Values are numbered: first the function's operands, and then the results of each call in turn.
struct StageCalls {
  struct Call {
    std::shared_ptr<StagePlan> stage;
    std::vector<std::size_t> inputs;
  };

  /// Runs those checks of the stages that need only operands.
  void check(const Tensors& operands) const;
  /// Takes the operands, and returns the inputs of the function's own graph.
  std::vector<BufferPtr> run(std::vector<BufferPtr> values) const;

  std::vector<Call> calls;
  std::vector<std::size_t> graph_inputs;
};

}  // namespace weft
