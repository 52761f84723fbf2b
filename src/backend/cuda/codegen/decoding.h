// The launches of decoding.cuh.
#pragma once

#include "backend/cuda/codegen/emitter.h"

namespace weft::cuda {

/// A QuantizedMatMul, or a MatMul of a few rows.
bool is_thin_product(const CudaEmitter& out, const Task& task);
void emit_thin_product(CudaEmitter& out, const Task& task);
void emit_dequantize(CudaEmitter& out, const Task& task);

bool is_short_attention(const CudaEmitter& out, const Task& task);
void emit_short_attention(CudaEmitter& out, const Task& task);

}  // namespace weft::cuda
