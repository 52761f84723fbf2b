// Bounds the stored values that nothing keeps alive but work which is still to be done.
#pragma once

#include <span>

#include "core/node.h"

namespace weft {

/// Call it before recording new work. Past the bound, it computes the pending tensors that this thread still holds.
void bound_pending_work();

/// Lists a new pending node if it keeps stored values alive through these operands.
void note_pending_work(Node& node, std::span<const Tensor> operands);

}  // namespace weft
