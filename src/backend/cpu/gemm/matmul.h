#pragma once

#include "backend/cpu/gemm/algorithm.h"

namespace weft::cpu {

struct MatMulShape {
  Index rows;
  Index depth;
  Index columns;
  MatMulAttrs attrs = {};
  /// The leading axes of the operands and of the result.
  Shape left_batch = {};
  Shape right_batch = {};
  Shape batch = {};
  /// The unused floats after each matrix of the right operand; see `multiply_first_rows_in_place`.
  Index right_gap = 0;

  static MatMulShape of(const KernelSpec& spec);
  /// Which of an operand's matrices goes into the result's `index`-th.
  Index matrix_of(const Shape& operand_batch, Index index) const;
};

/// Where a product's right operand is a slice of the first rows of larger matrices, as in a KV cache with spare
/// capacity, makes it read those matrices in place. Its shapes then no longer match, so only the CPU can run the graph.
void multiply_first_rows_in_place(Graph& graph);

AlgorithmPtr make_matmul(const MatMulShape& shape, const AlgorithmOptions& options);
KernelPtr make_int32_matmul(const KernelSpec& spec);

}  // namespace weft::cpu
