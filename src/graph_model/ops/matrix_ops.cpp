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

Tensor cross_op(const Tensor& a, const Tensor& b) { return roll(a * roll(b, -1, -1) - roll(a, -1, -1) * b, -1, -1); }

std::int64_t square_size(const Tensor& x) {
  if (x.rank() < 2 || x.dim(-1) != x.dim(-2)) fail("the input must hold square matrices, and has shape {}", x.shape());
  return x.dim(-1);
}

/// Works on one matrix of a batch, in double precision.
struct HostMatrix {
  HostMatrix(const HostArray& batch, std::int64_t index) : rows(batch.shape.dim(-2)), columns(batch.shape.dim(-1)) {
    const std::span<const double> part = batch.data<double>().subspan(index * rows * columns, rows * columns);
    values.assign(part.begin(), part.end());
  }
  double& operator()(std::int64_t row, std::int64_t column) { return values[row * columns + column]; }
  void store(HostArray& batch, std::int64_t index) const {
    std::copy(values.begin(), values.end(), batch.mutable_data<double>().begin() + index * rows * columns);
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
  double* out = output.mutable_data<double>().data();
  for (std::int64_t i = 0; i < output.shape.drop_last(2).elements(); ++i) {
    HostMatrix m(inputs[0], i);
    if (eliminate(m) == 0) fail("a matrix is not invertible");
    for (std::int64_t row = 0; row < m.rows; ++row) {
      for (std::int64_t column = m.rows; column < m.columns; ++column) *out++ = m(row, column) / m(row, row);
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
    output.mutable_data<double>()[2 * i] = std::isnan(logarithm) ? logarithm : sign;
    output.mutable_data<double>()[2 * i + 1] = logarithm;
  }
}

void cholesky_on_host(std::span<const HostArray> inputs, HostArray& output) {
  for (std::int64_t i = 0; i < output.shape.drop_last(2).elements(); ++i) {
    HostMatrix m(inputs[0], i);
    bool is_definite = true;
    for (std::int64_t row = 0; row < m.rows; ++row) {
      for (std::int64_t column = 0; column <= row; ++column) {
        double rest = m(row, column);
        for (std::int64_t k = 0; k < column; ++k) rest -= m(row, k) * m(column, k);
        is_definite = is_definite && !(row == column && rest <= 0);
        m(row, column) = row == column ? std::sqrt(rest) : rest / m(column, column);
      }
      std::fill(&m(row, row) + 1, &m(row, 0) + m.columns, 0.0);
    }
    for (std::int64_t row = 0; row < m.rows && !is_definite; ++row) std::fill_n(&m(row, 0), row + 1, NAN);
    m.store(output, i);
  }
}

/// Forward substitution on [A | B], which reads only the lower triangle of A.
void substitute_on_host(std::span<const HostArray> inputs, HostArray& output) {
  double* out = output.mutable_data<double>().data();
  for (std::int64_t i = 0; i < output.shape.drop_last(2).elements(); ++i) {
    HostMatrix m(inputs[0], i);
    for (std::int64_t row = 0; row < m.rows; ++row) {
      for (std::int64_t column = m.rows; column < m.columns; ++column) {
        for (std::int64_t k = 0; k < row; ++k) m(row, column) -= m(row, k) * m(k, column);
        *out++ = m(row, column) /= m(row, row);
      }
    }
  }
}

Tensor in_float64(const HostOp& op, const Tensor& x, const Shape& shape) {
  if (!is_floating(x.dtype())) fail("{} matrices are not supported", x.dtype());
  return cast(op({cast(x, DType::Float64)}, shape, DType::Float64), x.dtype());
}

Tensor solve_with(const HostOp& op, const Tensor& matrix, const Tensor& right) {
  const std::int64_t size = square_size(matrix);
  const Shape batch = broadcast_args(leading_axes(matrix, 2), leading_axes(right, 2));
  const Shape shape = batch.append({size, right.dim(-1)});
  return in_float64(op, concat({broadcast_to(matrix, batch.append({size, size})), broadcast_to(right, shape)}, -1),
                    shape);
}

Tensor solve(OpCall& call, const Tensor& matrix, const Tensor& right) {
  static const HostOp op = host_op("MatrixSolve", solve_on_host);
  return solve_with(op, call.bool_attr("adjoint") ? swap_axes(matrix, -1, -2) : matrix, right);
}

Tensor triangular_solve_op(OpCall& call) {
  static const HostOp op = host_op("MatrixTriangularSolve", substitute_on_host);
  const bool adjoint = call.bool_attr("adjoint");
  const Tensor matrix = adjoint ? swap_axes(call[0], -1, -2) : call[0];
  if (call.bool_attr("lower") != adjoint) return solve_with(op, matrix, call[1]);
  // An upper triangle is a lower one, read backwards.
  return reverse(solve_with(op, reverse(matrix, {-2, -1}), reverse(call[1], -2)), -2);
}

Values log_determinant_op(OpCall& call) {
  static const HostOp op = host_op("LogMatrixDeterminant", log_determinant_on_host);
  square_size(call[0]);
  return values_of(unstack(in_float64(op, call[0], leading_axes(call[0], 2).append(2)), -1));
}

Tensor determinant_op(OpCall& call) {
  const Values parts = log_determinant_op(call);
  return parts[0].tensor * exp(parts[1].tensor);
}

Tensor cholesky_op(const Tensor& x) {
  static const HostOp op = host_op("Cholesky", cholesky_on_host);
  square_size(x);
  return in_float64(op, x, x.shape());
}

/// Householder reflections. A column that is zero below the diagonal is not reflected, which gives TensorFlow's signs.
Values qr_op(OpCall& call) {
  Tensor r = call[0];
  const Shape batch = leading_axes(r, 2);
  const std::int64_t rows = r.dim(-2), steps = std::min(rows, r.dim(-1));
  Tensor q = eye(rows, {}, batch, r.dtype());
  const Tensor row_numbers = expand_dims(positions_below(rows), 1);
  for (std::int64_t k = 0; k < std::min(steps, rows - 1); ++k) {
    const Tensor column = slice_axis(r, -1, k, 1), head = slice_axis(column, -2, k, 1);
    const Tensor tail = where(row_numbers > k, column, 0), tail_size = sum(square(tail), -2, true);
    const Tensor is_done = equal(tail_size, 0);
    const Tensor length = sqrt(where(is_done, 1, square(head) + tail_size)),
                 diagonal = where(head >= 0, -length, length);
    const Tensor normal = where(equal(row_numbers, k), 1, tail / (head - diagonal));
    const Tensor scaled = normal * where(is_done, 0, (diagonal - head) / diagonal);
    r -= matmul(scaled, matmul(normal, r, true, false));
    q -= matmul(matmul(q, normal), scaled, false, true);
  }
  r = linalg::band_part(r, 0, -1);
  if (call.bool_attr("full_matrices")) return {q, r};
  return {slice_axis(q, -1, 0, steps), slice_axis(r, -2, 0, steps)};
}

}  // namespace

OpDefs matrix_ops() {
  static constexpr OpDef kOps[] = {
      {"MatMul _FusedMatMul BatchMatMul BatchMatMulV2 BatchMatMulV3", matmul_op},
      {"Einsum", +[](OpCall& call) { return einsum(call.string_attr("equation"), call.tensors()); }},
      {"Cross", cross_op},
      {"Cholesky", cholesky_op},
      {"LogMatrixDeterminant", log_determinant_op},
      {"MatrixDeterminant", determinant_op},
      {"MatrixInverse",
       +[](OpCall& call) { return solve(call, call[0], eye(square_size(call[0]), {}, {}, call[0].dtype())); }},
      {"MatrixSolve", +[](OpCall& call) { return solve(call, call[0], call[1]); }},
      {"MatrixTriangularSolve", triangular_solve_op},
      {"Qr", qr_op},
  };
  return kOps;
}

}  // namespace weft::tf
