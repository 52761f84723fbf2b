#include "weft/ops/linalg.h"

#include "ops/arguments.h"
#include "ops/primitives.h"
#include "weft/ops/creation.h"
#include "weft/ops/indexing.h"
#include "weft/ops/logic.h"
#include "weft/ops/math.h"
#include "weft/ops/reduce.h"
#include "weft/ops/shape.h"

namespace weft {
namespace {

Tensor with_rank(const Tensor& x, int rank) {
  return prim::reshape(x, Shape(Ints::filled(rank - x.rank(), 1)).append(x.shape()));
}

/// int32 [rows, columns]: the diagonal that each element of the matrices lies on.
Tensor diagonal_numbers(const Tensor& x) { return prim::iota(x.dim(-1), 1, 2) - prim::iota(x.dim(-2), 0, 2); }

/// Where diagonal `k` lies in a matrix whose rows are laid end to end.
struct Diagonal {
  Shape flat_shape;
  Shape shape;
  Ints begin;
  Ints step;
};

Diagonal locate_diagonal(const Check& check, const Shape& matrices, std::int64_t k) {
  check(matrices.rank() >= 2, "x must have rank 2 or more, got {}", matrices);
  const std::int64_t rows = matrices.dim(-2), columns = matrices.dim(-1);
  check(k >= -rows && k <= columns, "{} has no diagonal {}", matrices, k);
  const Shape batch = matrices.drop_last(2);
  const std::int64_t length = k >= 0 ? std::min(rows, columns - k) : std::min(rows + k, columns);
  const Shape flat_shape = batch.append(checked_product(check, rows, columns));
  return {flat_shape, batch.append(length), Shape(Ints::filled(batch.size(), 0)).append(k >= 0 ? k : -k * columns),
          Shape(Ints::filled(batch.size(), 1)).append(columns + 1)};
}

Tensor on_diagonal(const Check& check, const Tensor& values, const Shape& matrices, std::int64_t k) {
  const Diagonal place = locate_diagonal(check, matrices, k);
  check(values.shape() == place.shape, "diagonal {} of {} has shape {}, got {}", k, matrices, place.shape,
        values.shape());
  return prim::reshape(prim::pad(values, zeros({}, values.dtype()), place.flat_shape, {place.begin, place.step}),
                       matrices);
}

}  // namespace

Tensor matmul(const Tensor& a, const Tensor& b, bool transpose_a, bool transpose_b) {
  const Check check{"matmul"};
  check(a.rank() >= 2 && b.rank() >= 2, "inputs need rank 2 or more, got {} and {}", a.shape(), b.shape());
  const std::int64_t a_inner = a.dim(transpose_a ? -2 : -1), b_inner = b.dim(transpose_b ? -1 : -2);
  check(a_inner == b_inner, "a {} has {} {} but b {} has {} {}", a.shape(), a_inner, transpose_a ? "rows" : "columns",
        b.shape(), b_inner, transpose_b ? "columns" : "rows");
  for (int axis = -3; axis >= -std::min(a.rank(), b.rank()); --axis) {
    check(a.dim(axis) == b.dim(axis) || a.dim(axis) == 1 || b.dim(axis) == 1,
          "the batch axes of a {} and b {} do not broadcast", a.shape(), b.shape());
  }
  const Shape shape = check.broadcast(a.shape().drop_last(2), b.shape().drop_last(2))
                          .append({a.dim(transpose_a ? -1 : -2), b.dim(transpose_b ? -2 : -1)});
  if (a.dtype() == DType::Complex64 || b.dtype() == DType::Complex64) {
    const auto product = [&](const Tensor& x, const Tensor& y) { return matmul(x, y, transpose_a, transpose_b); };
    return complex(product(real(a), real(b)) - product(imag(a), imag(b)),
                   product(real(a), imag(b)) + product(imag(a), real(b)));
  }
  const Tensor x = as_number(check, a), y = as_number(check, b);
  const DType dtype = common_dtype(check, x.dtype(), y.dtype());
  const DType summed = element_bytes(dtype) >= 4 ? dtype : is_floating(dtype) ? DType::Float32 : DType::Int32;
  return cast(record({Prim::MatMul, {shape, summed}, MatMulAttrs{transpose_a, transpose_b}},
                     {with_rank(cast(x, summed), shape.rank()), with_rank(cast(y, summed), shape.rank())}),
              dtype);
}

Tensor dot(const Tensor& a, const Tensor& b) {
  const Check check{"dot"};
  check(a.rank() >= 1 && a.rank() <= 2 && b.rank() >= 1 && b.rank() <= 2, "inputs need rank 1 or 2, got {} and {}",
        a.shape(), b.shape());
  check(a.dim(-1) == b.dim(0), "the inner sizes of {} and {} differ", a.shape(), b.shape());
  const Tensor product = matmul(with_rank(a, 2), with_rank(b, 2), false, b.rank() == 1);
  return prim::reshape(product, a.shape().drop_last(1).append(b.shape().drop_first(1)));
}

Tensor outer_product(const Tensor& a, const Tensor& b) {
  Check{"outer_product"}(a.rank() == 1 && b.rank() == 1, "inputs must be vectors, got {} and {}", a.shape(), b.shape());
  return expand_dims(a, 1) * b;
}

namespace linalg {

Tensor band_part(const Tensor& x, std::int64_t lower, std::int64_t upper) {
  const Check check{"band_part"};
  require_min_rank(check, "x", x, 2);
  check(lower <= x.dim(-2) && upper <= x.dim(-1), "{} lower and {} upper diagonals do not fit {}", lower, upper,
        x.shape());
  const Tensor numbers = diagonal_numbers(x);
  const Tensor inside =
      logical_and(numbers >= (lower < 0 ? -x.dim(-2) : -lower), numbers <= (upper < 0 ? x.dim(-1) : upper));
  return where(inside, x, zeros({}, x.dtype()));
}

Tensor matrix_diag(const Tensor& diagonal, std::int64_t k) {
  const Check check{"matrix_diag"};
  require_min_rank(check, "the diagonal", diagonal, 1);
  const std::int64_t size = checked_sum(check, diagonal.dim(-1), std::abs(std::int64_t{checked_int32(check, k)}));
  return on_diagonal(check, diagonal, diagonal.shape().with(-1, size).append(size), k);
}

Tensor matrix_diag_part(const Tensor& x, std::int64_t k) {
  const Diagonal place = locate_diagonal({"matrix_diag_part"}, x.shape(), k);
  return prim::slice(prim::reshape(x, place.flat_shape), place.shape, {place.begin, place.step});
}

Tensor matrix_set_diag(const Tensor& x, const Tensor& diagonal, std::int64_t k) {
  const Tensor placed = on_diagonal({"matrix_set_diag"}, diagonal, x.shape(), k);
  return where(equal(diagonal_numbers(x), k), placed, x);
}

Tensor gram_schmidt(const Tensor& x) {
  const Check check{"gram_schmidt"};
  require_rank(check, "x", x, 2);
  check(x.dim(0) <= x.dim(1), "{} has more rows than columns", x.shape());
  Tensor rest = as_float(check, x);
  Tensors rows;
  while (rest.dim(0) > 0) {
    const Tensor first = slice_axis(rest, 0, 0, 1);
    rows.push_back(first / euclidean_norm(first));
    rest = slice_axis(rest, 0, 1);
    rest -= matmul(rest, rows.back(), false, true) * rows.back();
  }
  return rows.empty() ? rest : concat(rows);
}

QrFactors qr(const Tensor& x, bool full_matrices) {
  const Check check{"qr"};
  require_min_rank(check, "x", x, 2);
  const std::int64_t rows = x.dim(-2), steps = std::min(rows, x.dim(-1)), kept = full_matrices ? rows : steps;
  const Tensor row_numbers = prim::iota(rows, 0, 2);
  Tensor r = as_float(check, x);
  // Householder's method. Reflection j is I - v w^T, and clears column j below the diagonal.
  std::vector<std::pair<Tensor, Tensor>> reflections;
  for (std::int64_t j = 0; j < steps; ++j) {
    const Tensor column = where(row_numbers >= j, slice_axis(r, -1, j, 1), 0.0F);
    const Tensor length = euclidean_norm(column, -2, true);
    const Tensor shift = where(slice_axis(column, -2, j, 1) > 0.0F, length, -length);
    const Tensor v = where(equal(row_numbers, j), column + shift, column);
    const Tensor w = div_no_nan(2.0F * v, sum(square(v), -2, true));
    r -= v * matmul(w, r, true);
    reflections.emplace_back(v, w);
  }
  // Applied last to first, they need only the columns of q that are kept.
  Tensor q = eye(rows, kept, x.shape().drop_last(2));
  for (auto step = reflections.rbegin(); step != reflections.rend(); ++step)
    q -= step->first * matmul(step->second, q, true);
  return {q, band_part(slice_axis(r, -2, 0, kept), 0, -1)};
}

}  // namespace linalg
}  // namespace weft
