#pragma once

#include "backend/cpu/runtime/kernel.h"

namespace weft::cpu {

/// These take an epilogue, if their result is float32.
KernelPtr make_pool_kernel(const KernelSpec& spec);
KernelPtr make_pool_grad_kernel(const KernelSpec& spec);
KernelPtr make_resize_kernel(const KernelSpec& spec);

KernelPtr make_resize_grad_kernel(const KernelSpec& spec);

}  // namespace weft::cpu
