#pragma once

#include "backend/cpu/runtime/kernel.h"

namespace weft::cpu {

KernelPtr make_host_kernel(const KernelSpec& spec);
/// For any primitive that computes in an extended dtype, or casts to or from one.
KernelPtr make_extended_kernel(const KernelSpec& spec);

}  // namespace weft::cpu
