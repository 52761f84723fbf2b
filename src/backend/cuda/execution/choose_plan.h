#pragma once

#include "backend/cuda/lowering/lower.h"

namespace weft::cuda {

/// The first shapes of a graph get kernels and addresses of their own. Other shapes share kernels that take the sizes
/// which vary as arguments, until one of them has run many times in a row.
std::unique_ptr<Plan> choose_plan(Graph graph, const PlanOptions& options, const Target& target);

}  // namespace weft::cuda
