// The products and the linear algebra of `keras.ops`.
#include <cfloat>

#include "layers/kinds/ops/tables.h"
#include "ops/matrix_solvers.h"
#include "weft/ops.h"

namespace weft::layer_impl {
namespace {

/// Sums the products over these axes of each. The other axes of `x` come first in the result.
Tensor contract(In x, In y, const Ints& x_axes, const Ints& y_axes) {
  const auto count = static_cast<int>(x_axes.size());
  const Tensor left = axes_last(x, x_axes), right = axes_last(y, y_axes);
  const Shape rows = left.shape().drop_last(count), columns = right.shape().drop_last(count);
  const Shape inner = left.shape().drop_first(rows.rank());
  require(x_axes.size() == y_axes.size() && inner == right.shape().drop_first(columns.rank()),
          "the axes {} of {} do not match the axes {} of {}", x_axes, x.shape(), y_axes, y.shape());
  const Tensor product = matmul(reshape(left, {rows.elements(), inner.elements()}),
                                reshape(right, {columns.elements(), inner.elements()}), false, true);
  return reshape(product, rows.append(columns));
}

Tensor product_over(Args a, int y_axis) {
  const Tensor x = a.x(), y = a.y();
  return x.rank() == 0 || y.rank() == 0 ? x * y : contract(x, y, -1, std::max(y_axis, -y.rank()));
}

Tensor tensordot_op(Args a) {
  const Json& axes = a.get("axes");
  if (axes.is_array()) return contract(a.x(), a.y(), a.to_ints(axes.at(0)), a.to_ints(axes.at(1)));
  const int count = a.integer("axes", 2);
  require(count >= 0 && count <= a.x().rank(), "{} has no {} axes to sum over", a.x().shape(), count);
  Ints last = Ints::sequence(count);
  for (std::int64_t& axis : last) axis -= count;
  return contract(a.x(), a.y(), last, Ints::sequence(count));
}

Tensor kron_op(Args a) {
  const Tensor x = a.x(), y = a.y();
  Shape left, right, joined;
  for (int axis = -std::max(x.rank(), y.rank()); axis < 0; ++axis) {
    const std::int64_t m = axis < -x.rank() ? 1 : x.dim(axis), n = axis < -y.rank() ? 1 : y.dim(axis);
    left = left.append({m, 1});
    right = right.append({1, n});
    joined.push_back(m * n);
  }
  return reshape(reshape(x, left) * reshape(y, right), joined);
}

// Vectors of two lie in a plane.
Tensor cross_op(Args a) {
  const auto axis = [&](const char* name) { return a.integer("axis", a.integer(name, -1)); };
  Tensors vectors = {move_axis(a.x(), axis("axisa"), -1), move_axis(a.y(), axis("axisb"), -1)};
  const bool planar = vectors[0].dim(-1) == 2 && vectors[1].dim(-1) == 2;
  for (Tensor& v : vectors) {
    require(v.dim(-1) == 2 || v.dim(-1) == 3, "it takes vectors of 2 or 3, got {}", v.dim(-1));
    if (v.dim(-1) == 2) v = concat({v, zeros(v.shape().with(-1, 1), v.dtype())}, -1);
  }
  const Tensor product = linalg::cross(vectors[0], vectors[1]);
  return planar ? unstack(product, -1)[2] : move_axis(product, -1, axis("axisc"));
}

/// The right-hand side may hold vectors.
template <class Solve>
Tensor solve_op(Args a, const Solve& solve) {
  const Tensor matrix = as_real(a.x()), right = cast(a.y(), matrix.dtype());
  return right.rank() == matrix.rank() - 1 ? squeeze(solve(matrix, expand_dims(right, -1)), -1) : solve(matrix, right);
}

Tensor cholesky_inverse_op(Args a) {
  const Tensor x = as_real(a.x());
  const bool upper = a.flag("upper");
  const Tensor inverse = linalg::solve_triangular(x, eye(x.dim(-1), {}, {}, x.dtype()), !upper);
  return matmul(inverse, inverse, !upper, upper);
}

Tensor matrix_power_op(Args a) {
  const int power = a.integer("n", 1);
  Tensor base = power < 0 ? linalg::inverse(as_real(a.x())) : a.x();
  Tensor result = eye(base.dim(-1), {}, base.shape().drop_last(2), base.dtype());
  for (int rest = std::abs(power); rest > 0; rest /= 2, base = matmul(base, base)) {
    if (rest % 2 == 1) result = matmul(result, base);
  }
  return result;
}

/// The share of the largest singular value below which another is rounding noise.
double noise_share(In x) {
  return static_cast<double>(std::max(x.dim(-1), x.dim(-2))) *
         (x.dtype() == DType::Float64 ? DBL_EPSILON : FLT_EPSILON);
}

Tensor pseudo_inverse(In x, double cutoff) {
  if (x.dim(-2) < x.dim(-1)) return swap_axes(pseudo_inverse(swap_axes(x, -1, -2), cutoff), -1, -2);
  const auto [u_times_s, s, v] = linalg::singular_factors(as_real(x));
  const Tensor inverses = expand_dims(where(s > max(s, -1, true) * cutoff, reciprocal(s), 0), -2);
  return matmul(v * inverses, u_times_s * inverses, false, true);
}

Tensor least_squares_op(Args a) {
  const double cutoff = a.number("rcond", noise_share(a.x()));
  return contract(pseudo_inverse(a.x(), cutoff < 0 ? FLT_EPSILON : cutoff), a.y(), 1, 0);
}

Tensor matrix_rank_op(Args a) {
  const Tensor values = singular_values(a.x());
  return sum(values > (a.has("tol") ? a.tensor("tol") : max(values, -1, true) * noise_share(a.x())), -1);
}

// The signs of singular vectors are a matter of the algorithm, so a model that uses them would give other numbers.
Tensor svd_op(Args a) {
  if (a.number("compute_uv", 1) != 0) refuse_option("compute_uv", true);
  return singular_values(a.x());
}

constexpr std::string_view kOperands = "x|x1 y|x2";

const OneOutputOp kLinalgOps[] = {
    {"dot", [](Args a) { return product_over(a, -2); }, kOperands},
    {"inner", [](Args a) { return product_over(a, -1); }, kOperands},
    {"vdot", [](Args a) { return contract(flatten(a.x()), flatten(a.y()), 0, 0); }, kOperands},
    {"tensordot", tensordot_op, "x|x1 y|x2 axes"},
    {"kron", kron_op, kOperands},
    {"cross", cross_op, "x|x1 y|x2 axisa axisb axisc axis"},
    {"matrixpower", matrix_power_op, "x n"},

    {"det", [](Args a) { return linalg::determinant(as_real(a.x())); }, "x"},
    {"logdet", [](Args a) { return sum(log(linalg::matrix_diag_part(linalg::cholesky(as_real(a.x())))), -1) * 2; },
     "x"},
    {"inv", [](Args a) { return linalg::inverse(as_real(a.x())); }, "x"},
    {"solve", [](Args a) { return solve_op(a, linalg::solve); }, "a b"},
    {"solvetriangular",
     [](Args a) {
       return solve_op(a, [&](In m, In right) { return linalg::solve_triangular(m, right, a.flag("lower")); });
     },
     "a b lower"},
    {"cholesky", [](Args a) { return swap_axes(linalg::cholesky(as_real(a.x())), -1, a.flag("upper") ? -2 : -1); },
     "x upper"},
    {"choleskyinverse", cholesky_inverse_op, "x upper"},
    {"pinv", [](Args a) { return pseudo_inverse(a.x(), a.number("rcond", 10 * noise_share(a.x()))); }, "x rcond"},
    {"lstsq", least_squares_op, "a b rcond"},
    {"matrixrank", matrix_rank_op, "x tol"},
    {"svd", svd_op, "x full_matrices compute_uv"},
};

const ManyOutputsOp kLinalgOpsWithManyOutputs[] = {
    {"slogdet", [](Args a) { return linalg::log_determinant(as_real(a.x())); }, "x"},
    {"qr",
     [](Args a) {
       const auto [q, r] = linalg::qr_as_tensorflow(as_real(a.x()), a.text("mode", "") == "complete");
       return Tensors{q, r};
     },
     "x mode"},
    {"lufactor",
     [](Args a) {
       const Tensors factors = linalg::lu_factors(as_real(a.x()));
       return Tensors{factors[0], argsort(factors[1])};
     },
     "x"},
};

}  // namespace

OpTable linalg_ops() { return {kLinalgOps, kLinalgOpsWithManyOutputs}; }

Tensor singular_values(const Tensor& x, int row_axis, int column_axis) {
  if (x.dim(row_axis) < x.dim(column_axis)) std::swap(row_axis, column_axis);
  return sort(linalg::singular_factors(axes_last(as_real(x), {row_axis, column_axis})).s, -1, SortOrder::Descending);
}

}  // namespace weft::layer_impl
