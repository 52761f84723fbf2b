// From a graph to a list of kernels.
#pragma once

#include <vector>

#include "backend/cpu/runtime/kernel.h"

namespace weft::cpu {

struct Launch {
  /// The steps that the launch does, in order. A separable chain writes the stores of the last step, and merged
  /// products those of all. The launch's first input is that of the first step.
  std::vector<int> steps;
  /// The stored values that the kernel is given. kNoValue stands for a constant that it has absorbed.
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
  /// Null if placement has made the kernel needless, as for a slice that became a view.
  KernelPtr kernel = {};

  bool is_merged() const { return steps.size() > 1 && outputs.size() > 1; }
};

/// A graph as kernels in the order in which they run, before its values have places in memory.
struct LoweredGraph {
  /// Constants that every reader has absorbed are gone from its graph.
  plan::Schedule schedule;
  std::vector<Launch> launches = {};
  /// Keeps alive the constants that the graph no longer holds. An absorbed one has given up its plain bytes, but while
  /// its buffer lives the next plan finds the packed form in the weight store.
  std::vector<BufferPtr> constants = {};
};

LoweredGraph lower(Graph graph, const PlanOptions& options);

}  // namespace weft::cpu
