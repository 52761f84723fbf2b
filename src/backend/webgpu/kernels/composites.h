// The composites that WebGPU runs itself.
#pragma once

#include "backend/webgpu/kernels/kernels.h"

namespace weft::webgpu {

inline constexpr PrimSet kComposites = {Prim::Attention, Prim::QuantizedMatMul, Prim::IntegerMatMul};

void lower_attention(const Kernel& kernel);
void lower_quantized_matmul(const Kernel& kernel);
/// Each operand is bytes, or int32 where a rewrite has widened it.
void lower_integer_matmul(const Kernel& kernel);

}  // namespace weft::webgpu
