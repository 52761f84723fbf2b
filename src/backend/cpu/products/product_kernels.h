#pragma once

#include "backend/cpu/runtime/kernel.h"

namespace weft::cpu {

/// Whether the processor can multiply bf16. If not, `Precision::Bf16` runs as float32.
bool has_bf16_products();

/// For a step whose anchor is MatMul, Conv, ConvGradInput or ConvGradFilter. A float32 one takes any epilogue.
KernelPtr make_product_kernel(const KernelSpec& spec);

}  // namespace weft::cpu
