#include "graph_model/ops/common.h"
#include "graph_model/run/op_call.h"
#include "ops/matrix_solvers.h"
#include "weft/ops/math.h"

namespace weft::tf {
namespace {

Tensor matmul_op(OpCall& call) {
  const bool adjoint_a = call.optional_flag("adj_x"), adjoint_b = call.optional_flag("adj_y");
  const auto operand = [&](int input, bool adjoint) {
    // BatchMatMulV3 multiplies narrow integers in the type of its result.
    const Tensor x = in_declared_width(call[input], call.type_attr("Tout"));
    return adjoint && x.dtype() == DType::Complex64 ? conj(x) : x;
  };
  return apply_fused_ops(
      call, matmul(operand(0, adjoint_a), operand(1, adjoint_b), call.optional_flag("transpose_a") || adjoint_a,
                   call.optional_flag("transpose_b") || adjoint_b));
}

Tensor adjoint_if_asked(OpCall& call) { return call.bool_attr("adjoint") ? swap_axes(call[0], -1, -2) : call[0]; }

Tensor triangular_solve_op(OpCall& call) {
  return linalg::solve_triangular(adjoint_if_asked(call), call[1],
                                  call.bool_attr("lower") != call.bool_attr("adjoint"));
}

Values qr_op(OpCall& call) {
  const auto [q, r] = linalg::qr_as_tensorflow(call[0], call.bool_attr("full_matrices"));
  return {q, r};
}

}  // namespace

OpDefs matrix_ops() {
  static constexpr OpDef kOps[] = {
      {"MatMul _FusedMatMul BatchMatMul BatchMatMulV2 BatchMatMulV3", matmul_op},
      {"Einsum", +[](OpCall& call) { return einsum(call.string_attr("equation"), call.tensors()); }},
      {"Cross", linalg::cross},
      {"Cholesky", linalg::cholesky},
      {"LogMatrixDeterminant", +[](OpCall& call) { return values_of(linalg::log_determinant(call[0])); }},
      {"MatrixDeterminant", linalg::determinant},
      {"MatrixInverse", +[](OpCall& call) { return linalg::inverse(adjoint_if_asked(call)); }},
      {"MatrixSolve", +[](OpCall& call) { return linalg::solve(adjoint_if_asked(call), call[1]); }},
      {"MatrixTriangularSolve", triangular_solve_op},
      {"Qr", qr_op},
  };
  return kOps;
}

}  // namespace weft::tf
