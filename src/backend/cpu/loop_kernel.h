#pragma once

#include "backend/cpu/runtime/kernel.h"

namespace weft::cpu {

/// For a step whose anchor is a Loop. Its outputs are those of the LoopResult nodes `results`.
KernelPtr make_loop_kernel(const KernelSpec& spec, const std::vector<ValueId>& results);

}  // namespace weft::cpu
