#include <cmath>

#include "graph_model/ops/common.h"
#include "graph_model/run/op_call.h"
#include "weft/ops/creation.h"
#include "weft/ops/host_op.h"
#include "weft/ops/linalg.h"
#include "weft/ops/logic.h"
#include "weft/ops/math.h"
#include "weft/ops/reduce.h"

namespace weft::tf {
namespace {

Tensor matmul_op(OpCall& call) {
  const auto operand = [&](int input, const char* adjoint) {
    return call.bool_attr(adjoint) && call[input].dtype() == DType::Complex64 ? conj(call[input]) : call[input];
  };
  return apply_fused_ops(
      call, matmul(operand(0, "adj_x"), operand(1, "adj_y"), call.bool_attr("transpose_a") || call.bool_attr("adj_x"),
                   call.bool_attr("transpose_b") || call.bool_attr("adj_y")));
}

Tensor cross_op(const Tensor& a, const Tensor& b) { return roll(a * roll(b, -1, -1) - roll(a, -1, -1) * b, -1, -1); }

std::int64_t square_size(const Tensor& x) {
  if (x.rank() < 2 || x.dim(-1) != x.dim(-2)) fail("the input must hold square matrices, and has shape {}", x.shape());
  return x.dim(-1);
}

/// Works on one matrix of a batch, in double precision.
struct HostMatrix {
  HostMatrix(const HostArray& batch, std::int64_t index) : rows(batch.shape.dim(-2)), columns(batch.shape.dim(-1)) {
    const std::span<const float> part = batch.data().subspan(index * rows * columns, rows * columns);
    values.assign(part.begin(), part.end());
  }
  double& operator()(std::int64_t row, std::int64_t column) { return values[row * columns + column]; }
  void store(HostArray& batch, std::int64_t index) const {
    std::copy(values.begin(), values.end(), batch.mutable_data().begin() + index * rows * columns);
  }

  std::int64_t rows;
  std::int64_t columns;
  std::vector<double> values;
};

/// Gauss-Jordan elimination on [A | B]. A becomes diagonal. Returns the sign of the row permutation, or 0 if singular.
double eliminate(HostMatrix& m) {
  double sign = 1;
  for (std::int64_t k = 0; k < m.rows; ++k) {
    std::int64_t pivot = k;
    for (std::int64_t row = k + 1; row < m.rows; ++row)
      pivot = std::abs(m(row, k)) > std::abs(m(pivot, k)) ? row : pivot;
    if (m(pivot, k) == 0) return 0;
    if (pivot != k) {
      std::swap_ranges(&m(k, 0), &m(k, 0) + m.columns, &m(pivot, 0));
      sign = -sign;
    }
    for (std::int64_t row = 0; row < m.rows; ++row) {
      const double factor = m(row, k) / m(k, k);
      for (std::int64_t column = k; column < m.columns && row != k; ++column) m(row, column) -= factor * m(k, column);
    }
  }
  return sign;
}

void solve_on_host(std::span<const HostArray> inputs, HostArray& output) {
  float* out = output.mutable_data().data();
  for (std::int64_t i = 0; i < output.shape.drop_last(2).elements(); ++i) {
    HostMatrix m(inputs[0], i);
    if (eliminate(m) == 0) fail("a matrix is not invertible");
    for (std::int64_t row = 0; row < m.rows; ++row) {
      for (std::int64_t column = m.rows; column < m.columns; ++column)
        *out++ = static_cast<float>(m(row, column) / m(row, row));
    }
  }
}

void log_determinant_on_host(std::span<const HostArray> inputs, HostArray& output) {
  for (std::int64_t i = 0; i < output.shape.elements() / 2; ++i) {
    HostMatrix m(inputs[0], i);
    double sign = eliminate(m);
    double logarithm = sign == 0 ? -INFINITY : 0;
    for (std::int64_t k = 0; k < m.rows; ++k) {
      if (m(k, k) < 0) sign = -sign;
      logarithm += std::log(std::abs(m(k, k)));
    }
    output.mutable_data()[2 * i] = static_cast<float>(sign);
    output.mutable_data()[2 * i + 1] = static_cast<float>(logarithm);
  }
}

void cholesky_on_host(std::span<const HostArray> inputs, HostArray& output) {
  for (std::int64_t i = 0; i < output.shape.drop_last(2).elements(); ++i) {
    HostMatrix m(inputs[0], i);
    for (std::int64_t row = 0; row < m.rows; ++row) {
      for (std::int64_t column = 0; column <= row; ++column) {
        double rest = m(row, column);
        for (std::int64_t k = 0; k < column; ++k) rest -= m(row, k) * m(column, k);
        m(row, column) = row == column ? std::sqrt(rest) : rest / m(column, column);
      }
      std::fill(&m(row, row) + 1, &m(row, 0) + m.columns, 0.0);
    }
    m.store(output, i);
  }
}

Tensor solve(OpCall& call, const Tensor& matrix, const Tensor& right) {
  static const HostOp op = host_op("MatrixSolve", solve_on_host);
  const std::int64_t size = square_size(matrix);
  const Shape batch = broadcast_args(leading_axes(matrix, 2), leading_axes(right, 2));
  const Shape shape = batch.append({size, right.dim(-1)});
  const Tensor left = call.bool_attr("adjoint") ? swap_axes(matrix, -1, -2) : matrix;
  return op({concat({broadcast_to(left, batch.append({size, size})), broadcast_to(right, shape)}, -1)}, shape,
            DType::Float32);
}

Tensor triangular_solve_op(OpCall& call) {
  const bool lower = call.bool_attr("lower", true);
  return solve(call, linalg::band_part(call[0], lower ? -1 : 0, lower ? 0 : -1), call[1]);
}

Values log_determinant_op(OpCall& call) {
  static const HostOp op = host_op("LogMatrixDeterminant", log_determinant_on_host);
  square_size(call[0]);
  return values_of(unstack(op({call[0]}, leading_axes(call[0], 2).append(2), DType::Float32), -1));
}

Tensor determinant_op(OpCall& call) {
  const Values parts = log_determinant_op(call);
  return parts[0].tensor * exp(parts[1].tensor);
}

Tensor cholesky_op(const Tensor& x) {
  static const HostOp op = host_op("Cholesky", cholesky_on_host);
  square_size(x);
  return op({x}, x.shape(), DType::Float32);
}

Values qr_op(OpCall& call) {
  const linalg::QrFactors factors = linalg::qr(call[0], call.bool_attr("full_matrices"));
  return {factors.q, factors.r};
}

}  // namespace

OpDefs matrix_ops() {
  static constexpr OpDef kOps[] = {
      {"MatMul _FusedMatMul BatchMatMul BatchMatMulV2 BatchMatMulV3", matmul_op},
      {"Einsum", +[](OpCall& call) { return einsum(call.string_attr("equation"), call.tensors()); }},
      {"Cross", cross_op},
      {"Cholesky", cholesky_op},
      {"LogMatrixDeterminant", log_determinant_op, "sign log_abs_determinant"},
      {"MatrixDeterminant", determinant_op},
      {"MatrixInverse", +[](OpCall& call) { return solve(call, call[0], eye(square_size(call[0]))); }},
      {"MatrixSolve", +[](OpCall& call) { return solve(call, call[0], call[1]); }},
      {"MatrixTriangularSolve", triangular_solve_op},
      {"Qr", qr_op, "q r"},
  };
  return kOps;
}

}  // namespace weft::tf
