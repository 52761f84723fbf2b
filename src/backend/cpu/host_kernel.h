#pragma once

#include "backend/cpu/kernel.h"

namespace weft::cpu {

/// Runs the anchor as one call of plain C++: a Host function, or the reference code of a primitive that has no kernel.
KernelPtr make_host_kernel(const KernelSpec& spec);

}  // namespace weft::cpu
