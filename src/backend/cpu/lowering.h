// From a graph to a list of kernels.
#pragma once

#include <vector>

#include "backend/cpu/runtime/kernel.h"

namespace weft::cpu {

struct Launch {
  /// The steps that it does, in order. A chain writes the stores of the last, and merged products those of all.
  /// Its first input is that of the first step.
  std::vector<int> steps;
  /// The stored values that the kernel is given. kNoValue stands for a constant that it has absorbed.
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
  /// Null if its work is done by where its values are placed.
  KernelPtr kernel = {};

  bool is_merged() const { return steps.size() > 1 && outputs.size() > 1; }
};

struct Program {
  /// Without the constants that only their kernels need.
  plan::Schedule schedule;
  std::vector<Launch> launches = {};
  /// The constants that the graph no longer holds. While an absorbed one lives, which takes no memory, the next plan
  /// finds it in the weight store.
  std::vector<BufferPtr> constants = {};
};

Program lower(Graph graph, const PlanOptions& options);

}  // namespace weft::cpu
