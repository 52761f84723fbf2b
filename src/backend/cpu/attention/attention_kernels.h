#pragma once

#include "backend/cpu/runtime/kernel.h"

namespace weft::cpu {

KernelPtr make_attention_kernel(const KernelSpec& spec);
KernelPtr make_attention_gradient_kernel(const KernelSpec& spec);
KernelPtr make_rotate_kernel(const KernelSpec& spec);

}  // namespace weft::cpu
