// The layers of a model repeat, so a unit that differs from an earlier one only in its values gets copies of the
// earlier unit's launches. Writing kernels is otherwise the largest part of planning for a new length.
#pragma once

#include <functional>

#include "backend/gpu/codegen/emitter.h"

namespace weft::gpu {

/// How `emit_units` reaches a back end's launches, whose type it does not know.
struct LaunchAccess {
  /// False if the unit's kernels depend on more than its own tasks, and its values' types.
  std::function<bool(const Unit&)> may_repeat;
  std::function<std::size_t()> size;
  /// Appends a copy of a launch, having passed each of its values to `rename`.
  std::function<void(std::size_t launch, const std::function<void(ValueId&)>& rename)> copy;
};

void emit_units(Emitter& out, const std::vector<Unit>& units, const LaunchAccess& launches);

}  // namespace weft::gpu
