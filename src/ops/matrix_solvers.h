// Linear algebra that the importers of models share. Matrices are the last two axes. All but `cross` and the QR
// factors run on the host in double precision, with no gradient.
#pragma once

#include "weft/ops/linalg.h"

namespace weft::linalg {

/// Of vectors of three along the last axis.
Tensor cross(const Tensor& a, const Tensor& b);

/// These fail when they are computed if a matrix is singular.
Tensor solve(const Tensor& matrix, const Tensor& right);
Tensor inverse(const Tensor& matrix);
/// Reads only the lower triangle of `matrix`, or only the upper.
Tensor solve_triangular(const Tensor& matrix, const Tensor& right, bool lower);
/// The determinant's sign, and the logarithm of its magnitude.
Tensors log_determinant(const Tensor& x);
Tensor determinant(const Tensor& x);
/// The lower factor, or NaN if a matrix is not positive definite.
Tensor cholesky(const Tensor& x);
/// Both triangles in one matrix, and for each of its rows the row of `x` that it comes from.
Tensors lu_factors(const Tensor& x);
/// As `qr`, but with the signs that TensorFlow's factors have.
QrFactors qr_as_tensorflow(const Tensor& x, bool full_matrices);

/// `x = U S V'`, with a singular value for each column of `x`, in no order.
struct SingularFactors {
  Tensor u_times_s;
  Tensor s;
  Tensor v;
};
SingularFactors singular_factors(const Tensor& x);

}  // namespace weft::linalg
