// Matrix products and linear algebra. Matrices are the last two axes.
#pragma once

#include <cstdint>
#include <string_view>

#include "weft/tensor.h"

namespace weft {

/// The axes before the last two broadcast.
Tensor matmul(const Tensor& a, const Tensor& b, bool transpose_a = false, bool transpose_b = false);
/// The product of two vectors or matrices.
Tensor dot(const Tensor& a, const Tensor& b);
Tensor outer_product(const Tensor& a, const Tensor& b);
/// Such as "bij,bjk->bik". It takes "...", repeated labels, and equations without "->".
Tensor einsum(std::string_view equation, const Tensors& operands);

namespace linalg {

/// Keeps this many diagonals below and above the main one, and zeroes the rest. A negative count keeps all.
Tensor band_part(const Tensor& x, std::int64_t lower, std::int64_t upper);
/// Square matrices with the last axis of `diagonal` on diagonal `k`, which is above the main one if positive.
Tensor matrix_diag(const Tensor& diagonal, std::int64_t k = 0);
Tensor matrix_diag_part(const Tensor& x, std::int64_t k = 0);
Tensor matrix_set_diag(const Tensor& x, const Tensor& diagonal, std::int64_t k = 0);
/// Makes the rows of a matrix orthonormal.
Tensor gram_schmidt(const Tensor& x);

struct QrFactors {
  Tensor q;
  Tensor r;
};

/// `x = q r`, with orthonormal columns in `q`, and `r` upper triangular. `full_matrices` makes `q` square.
QrFactors qr(const Tensor& x, bool full_matrices = false);

}  // namespace linalg
}  // namespace weft
