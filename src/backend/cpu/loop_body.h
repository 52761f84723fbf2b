// The plan of one iteration of a loop. It does not depend on the number of iterations, so all lengths share it.
#pragma once

#include "backend/cpu/executable.h"

namespace weft::cpu {

struct LoopBody {
  /// Finds or makes the plan for the loop `spec`, which must also give these values of its body.
  static std::shared_ptr<const LoopBody> of(const KernelSpec& spec, const std::vector<ValueId>& wanted);

  /// The loop's states that a wanted value depends on. The others are not computed.
  std::vector<int> states;
  /// Runs once before the loop, and packs the invariant matrices for `iteration`. Its inputs are the loop's operands.
  /// Null if there is nothing to pack.
  std::unique_ptr<Executable> prologue;
  /// Its inputs are the loop's operands, and then the prologue's outputs. Its outputs are the next value of each of
  /// `states`, and then the wanted values.
  std::unique_ptr<Executable> iteration;
  /// The body's memory is charged to the budget here, once, and not by each plan that shares it.
  Charge charge;
};

}  // namespace weft::cpu
