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
  /// The floats after each matrix of the right operand that take no part.
  Index right_gap = 0;

  static MatMulShape of(const KernelSpec& spec);
  /// Which of an operand's matrices goes into the result's `index`-th.
  Index matrix_of(const Shape& operand_batch, Index index) const;
};

/// Where a right operand is the first rows of larger matrices, as a growing cache is, the product is given those.
/// The graph then suits this back end alone.
void multiply_first_rows_in_place(Graph& graph);

AlgorithmPtr make_matmul(const MatMulShape& shape, const AlgorithmOptions& options);
KernelPtr make_integer_matmul(const KernelSpec& spec);

}  // namespace weft::cpu
