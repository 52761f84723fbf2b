// A depthwise convolution and the pointwise ones around it, run a few rows at a time so that what passes between them
// stays in the cache.
#pragma once

#include <span>
#include <vector>

#include "backend/cpu/runtime/kernel.h"

namespace weft::cpu {

/// Each chain is a list of positions in `Schedule::steps`, in which each step's result is read only by the next.
std::vector<std::vector<int>> find_separable_chains(const plan::Schedule& schedule, const PlanOptions& options);

/// The kernel's inputs are those of all the steps, in order, and it absorbs the ones that pass between them. Its output
/// is the last step's.
KernelPtr make_separable_chain(const plan::Schedule& schedule, std::span<const int> steps, const PlanOptions& options);

}  // namespace weft::cpu
