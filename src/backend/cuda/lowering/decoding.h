// Work on a few rows, as in a decoder's step, which is bound by the memory and by latency and not by arithmetic.
#pragma once

#include "backend/cuda/lowering/lower.h"

namespace weft::cuda {

/// A product with more rows dequantizes its weights into scratch memory first.
inline constexpr std::int64_t kMostQuantizedRows = 8;

/// Whether one small kernel in plain float32 is the fastest for an attention with these operands.
bool suits_short_attention(const Shape& query, const Shape& value);

/// Finds such attentions, and turns each QuantizedMatMul of many rows into a Dequantize and a MatMul.
void prepare_for_decoding(Graph& graph, const PlanOptions& options);

}  // namespace weft::cuda
