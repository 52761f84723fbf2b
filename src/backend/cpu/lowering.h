// From a graph to a list of kernels.
#pragma once

#include <vector>

#include "backend/cpu/kernel.h"

namespace weft::cpu {

struct Launch {
  /// The steps that it does, in order. It writes the stores of the last, and its first input is that of the first.
  std::vector<int> steps;
  /// The stored values that the kernel is given. kNoValue stands for a constant that it has absorbed.
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
  /// Null if its work is done by where its values are placed.
  KernelPtr kernel = {};
};

struct Program {
  /// Without the constants that only their kernels need.
  plan::Schedule schedule;
  std::vector<Launch> launches = {};
  /// Absorbed constants that take no memory. While they live, the next plan finds them in the weight store.
  std::vector<BufferPtr> recipes = {};
};

Program lower(Graph graph, const PlanOptions& options);

}  // namespace weft::cpu
