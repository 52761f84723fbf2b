#pragma once

#include "backend/cpu/kernel.h"

namespace weft::cpu {

KernelPtr make_host_kernel(const KernelSpec& spec);

}  // namespace weft::cpu
