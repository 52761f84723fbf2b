#include "ops/matrix_solvers.h"

#include <cmath>
#include <utility>

#include "core/check.h"
#include "ops/primitives.h"
#include "weft/ops/creation.h"
#include "weft/ops/host_op.h"
#include "weft/ops/logic.h"
#include "weft/ops/math.h"
#include "weft/ops/reduce.h"
#include "weft/ops/shape.h"

namespace weft::linalg {
namespace {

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

/// Swaps row k with the one, from there on, whose entry in column k is largest. False if that is row k.
bool bring_pivot(HostMatrix& m, std::int64_t k) {
  std::int64_t pivot = k;
  for (std::int64_t row = k + 1; row < m.rows; ++row) pivot = std::abs(m(row, k)) > std::abs(m(pivot, k)) ? row : pivot;
  if (pivot != k) std::swap_ranges(&m(k, 0), &m(k, 0) + m.columns, &m(pivot, 0));
  return pivot != k;
}

/// Gauss-Jordan elimination on [A | B]. A becomes diagonal. Returns the sign of the row permutation, or 0 if singular.
double eliminate(HostMatrix& m) {
  double sign = 1;
  for (std::int64_t k = 0; k < m.rows; ++k) {
    if (bring_pivot(m, k)) sign = -sign;
    if (m(k, k) == 0) return 0;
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

/// Partial pivoting. Each matrix has a further column, which starts as the numbers of the rows and moves with them.
void factor_on_host(std::span<const HostArray> inputs, HostArray& output) {
  for (std::int64_t i = 0; i < output.shape.drop_last(2).elements(); ++i) {
    HostMatrix m(inputs[0], i);
    for (std::int64_t k = 0; k < m.rows; ++k) {
      bring_pivot(m, k);
      if (m(k, k) == 0) fail("a matrix is not invertible");
      for (std::int64_t row = k + 1; row < m.rows; ++row) {
        m(row, k) /= m(k, k);
        for (std::int64_t column = k + 1; column < m.rows; ++column) m(row, column) -= m(row, k) * m(k, column);
      }
    }
    m.store(output, i);
  }
}

/// One-sided Jacobi on [A; I]: turns pairs of columns until those of A are orthogonal.
void orthogonalize_on_host(std::span<const HostArray> inputs, HostArray& output) {
  constexpr int kMostSweeps = 60;
  for (std::int64_t i = 0; i < output.shape.drop_last(2).elements(); ++i) {
    HostMatrix m(inputs[0], i);
    for (int sweep = 0, turns = 1; sweep < kMostSweeps && std::exchange(turns, 0) > 0; ++sweep) {
      for (std::int64_t p = 0; p < m.columns; ++p) {
        for (std::int64_t q = p + 1; q < m.columns; ++q) {
          double across = 0, first = 0, second = 0;
          for (std::int64_t row = 0; row < m.rows - m.columns; ++row) {
            across += m(row, p) * m(row, q);
            first += m(row, p) * m(row, p);
            second += m(row, q) * m(row, q);
          }
          if (!(std::abs(across) > 1e-15 * std::sqrt(first * second))) continue;
          ++turns;
          const double angle = std::atan(2 * across / (second - first)) / 2, c = std::cos(angle), s = std::sin(angle);
          for (std::int64_t row = 0; row < m.rows; ++row)
            m(row, q) = s * std::exchange(m(row, p), c * m(row, p) - s * m(row, q)) + c * m(row, q);
        }
      }
    }
    m.store(output, i);
  }
}

Shape batch_axes_of(const Tensor& x) {
  if (x.rank() < 2) fail("the input must hold matrices, and has shape {}", x.shape());
  return x.shape().drop_last(2);
}

Tensor in_float64(const HostOp& op, const Tensor& x, const Shape& shape) {
  if (!is_floating(x.dtype())) fail("{} matrices are not supported", x.dtype());
  return cast(op({cast(x, DType::Float64)}, shape, DType::Float64), x.dtype());
}

Tensor solve_with(const HostOp& op, const Tensor& matrix, const Tensor& right) {
  const std::int64_t size = square_size(matrix);
  const Shape batch = broadcast_args(batch_axes_of(matrix), batch_axes_of(right));
  const Shape shape = batch.append({size, right.dim(-1)});
  return in_float64(op, concat({broadcast_to(matrix, batch.append({size, size})), broadcast_to(right, shape)}, -1),
                    shape);
}

}  // namespace

Tensor cross(const Tensor& a, const Tensor& b) { return roll(a * roll(b, -1, -1) - roll(a, -1, -1) * b, -1, -1); }

Tensor solve(const Tensor& matrix, const Tensor& right) {
  static const HostOp op = host_op("MatrixSolve", solve_on_host);
  return solve_with(op, matrix, right);
}

Tensor inverse(const Tensor& matrix) { return solve(matrix, eye(square_size(matrix), {}, {}, matrix.dtype())); }

Tensor solve_triangular(const Tensor& matrix, const Tensor& right, bool lower) {
  static const HostOp op = host_op("MatrixTriangularSolve", substitute_on_host);
  if (lower) return solve_with(op, matrix, right);
  // An upper triangle is a lower one, read backwards.
  return reverse(solve_with(op, reverse(matrix, {-2, -1}), reverse(right, -2)), -2);
}

Tensors log_determinant(const Tensor& x) {
  static const HostOp op = host_op("LogMatrixDeterminant", log_determinant_on_host);
  square_size(x);
  return unstack(in_float64(op, x, batch_axes_of(x).append(2)), -1);
}

Tensor determinant(const Tensor& x) {
  const Tensors parts = log_determinant(x);
  return parts[0] * exp(parts[1]);
}

Tensor cholesky(const Tensor& x) {
  static const HostOp op = host_op("Cholesky", cholesky_on_host);
  square_size(x);
  return in_float64(op, x, x.shape());
}

Tensors lu_factors(const Tensor& x) {
  static const HostOp op = host_op("Lu", factor_on_host);
  const std::int64_t size = square_size(x);
  const Tensor numbers = broadcast_to(cast(prim::iota(size, 0, 2), x.dtype()), x.shape().with(-1, 1));
  const Tensors parts =
      split_sizes(in_float64(op, concat({x, numbers}, -1), x.shape().with(-1, size + 1)), {size, 1}, -1);
  return {parts[0], cast(squeeze(parts[1], -1), DType::Int32)};
}

SingularFactors singular_factors(const Tensor& x) {
  static const HostOp op = host_op("Svd", orthogonalize_on_host);
  const Tensor stacked = concat({x, eye(x.dim(-1), {}, batch_axes_of(x), x.dtype())}, -2);
  const Tensors parts = split_sizes(in_float64(op, stacked, stacked.shape()), {x.dim(-2), x.dim(-1)}, -2);
  return {parts[0], euclidean_norm(parts[0], -2), parts[1]};
}

// Householder reflections. A column that is zero below the diagonal is not reflected, which gives TensorFlow's signs.
QrFactors qr_as_tensorflow(const Tensor& x, bool full_matrices) {
  Tensor r = x;
  const Shape batch = batch_axes_of(r);
  const std::int64_t rows = r.dim(-2), steps = std::min(rows, r.dim(-1));
  Tensor q = eye(rows, {}, batch, r.dtype());
  const Tensor row_numbers = prim::iota(rows, 0, 2);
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
  r = band_part(r, 0, -1);
  if (full_matrices) return {q, r};
  return {slice_axis(q, -1, 0, steps), slice_axis(r, -2, 0, steps)};
}

}  // namespace weft::linalg
