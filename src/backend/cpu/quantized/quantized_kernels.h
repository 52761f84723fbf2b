#pragma once

#include "backend/cpu/runtime/kernel.h"

namespace weft::cpu {

KernelPtr make_dynamic_scale_kernel(const KernelSpec& spec);
KernelPtr make_quantize_kernel(const KernelSpec& spec);
/// For IntegerMatMul.
KernelPtr make_integer_product(const KernelSpec& spec);
/// For QuantizedMatMul.
KernelPtr make_quantized_product(const KernelSpec& spec);

}  // namespace weft::cpu
