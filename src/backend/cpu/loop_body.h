// The plan of one step of a loop. It knows nothing of the number of steps, so all lengths share it.
#pragma once

#include "backend/cpu/executable.h"

namespace weft::cpu {

struct LoopBody {
  /// Finds or makes the plan for the loop `spec`, which must also give these values of its body.
  static std::shared_ptr<const LoopBody> of(const KernelSpec& spec, const std::vector<ValueId>& wanted);

  /// The states that something depends on.
  std::vector<int> states;
  /// Computes from the invariants, once before the steps, what the steps take as further inputs. May be null.
  /// Its inputs are the loop's operands.
  std::unique_ptr<Executable> prologue;
  /// Its inputs are the loop's operands, and then the prologue's outputs. Its outputs are the next value of each of
  /// `states`, and then the wanted values.
  std::unique_ptr<Executable> step;
  /// Counted here, and not in each of the plans that share it.
  Charge charge;
};

}  // namespace weft::cpu
