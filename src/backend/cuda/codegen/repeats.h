#pragma once

#include "backend/cuda/codegen/emitter.h"

namespace weft::cuda {

/// Emits all units. The layers of a model repeat, so one that does to other values what an earlier one did gets copies
/// of that one's launches. Writing kernels is otherwise the largest part of planning for a new length.
void emit_units(Emitter& out, const std::vector<Unit>& units);

}  // namespace weft::cuda
