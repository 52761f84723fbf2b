#pragma once

#include "backend/cuda/codegen/program.h"

namespace weft::cuda {

/// An optimised plan has every address fixed, and from its second run on is one CUDA graph between two copies.
/// Any other reads and writes its buffers where they lie.
std::unique_ptr<Plan> make_plan(Program program, const PlanOptions& options);

}  // namespace weft::cuda
