// Products, factorisations and Fourier transforms.
#include "ops/rows.h"

namespace weft::test {
namespace {

TEST(Linalg, Products) {
  expect_rows({
      {kMatrix + "; [[1.0, 0, -1]]", OP(matmul(a, b, false, true), matmul(a, a, true)),
       "[[-2.0], [-2]]; [[17, 22, 27], [22, 29, 36], [27, 36, 45]]"},
      {"[1.0, 2, 3, 4]@2x1x1x2; [1.0, 0, 0, 2]@2x2x1", OP(matmul(a, b)), "[1.0, 4, 3, 8]@2x2x1x1"},
      {"[[1.0, 2], [3, 4]]; [5.0, 6]", OP(dot(a, b), dot(b, a), dot(b, b), outer_product(b, b)),
       "[17.0, 39]; [23.0, 34]; 61.0; [[25.0, 30], [30, 36]]"},
      {"[[1.0, 2], [3, 4]]; [5.0, 6]", OP(einsum("ij,i->j", {a, b}), einsum("ij,k->kji", {a, b})),
       "[23.0, 34]; [5.0, 15, 10, 20, 6, 18, 12, 24]@2x2x2"},
      {"[[1.0, 2], [3, 4]]", OP(einsum("ii", {a}), einsum("ii->i", {a}), einsum("...j,jk,k...", {a, a, a})),
       "5.0; [1.0, 4]; [37.0, 118]"},
      {"[[1.0, 2]]; [[3.0, 0]]", OP(matmul(complex(a, b), complex(b, a), false, true)), "[[0.0]]; [[14.0]]"},
      {"[1.0, 2]@2x1x1; [1.0, 2, 3]@3x1x1", OP(matmul(a, b)),
       "!matmul: the batch axes of a [2,1,1] and b [3,1,1] do not broadcast"},
      {kMatrix, OP(matmul(a, a)), "!matmul: a [2,3] has 3 columns but b [2,3] has 2 rows"},
      {kMatrix, OP(einsum("ij,jk->ik", {a, a})), "!einsum"},
  });
}

TEST(Linalg, Matrices) {
  expect_rows({
      {kMatrix, OP(linalg::band_part(a, 0, 1)), "[[1, 2, 0], [0, 5, 6]]"},
      {kMatrix + "; [8, 9]",
       OP(linalg::matrix_diag(b, -1), linalg::matrix_diag_part(a, 1), linalg::matrix_set_diag(a, b)),
       "[[0, 0, 0], [8, 0, 0], [0, 9, 0]]; [2, 6]; [[8, 2, 3], [4, 9, 6]]"},
      {"[[1.0, 2, 2], [3, 0, 4]]", OP(linalg::gram_schmidt(a)),
       "[[0.333333, 0.666667, 0.666667], [0.522976, -0.719093, 0.457604]]"},
      {"[[1.0, 3], [2, 0], [2, 4]]", OP(both(linalg::qr(a))),
       "[[-0.333333, 0.522976], [-0.666667, -0.719092], [-0.666667, 0.457604]]; [[-3, -3.66667], [0, 3.39935]]"},
      {"[[1.0], [2]]", OP(both(linalg::qr(a, true))),
       "[[-0.447214, -0.894427], [-0.894427, 0.447214]]; [[-2.23607], [0]]"},
  });
}

TEST(Signal, Values) {
  expect_rows({
      {"[1.0, 2, 4]; [0.0, 1, -1]", OP(spectral::fft(complex(a, b))),
       "[7, -0.267949, -3.73205]; [0, 1.73205, -1.73205]"},
      {"[1.0, 2, 4]; [0.0, 1, -1]", OP(spectral::ifft(complex(a, b))),
       "[2.33333, -1.24402, -0.0893164]; [0, -0.57735, 0.57735]"},
      {"[[1.0, 2, 4, 8, 3]]", OP(spectral::rfft(a), spectral::rfft(a, 4)),
       "[[18, -7.16312, 0.663119]]; [[0, 3.3022, -3.21644]]; [[15.0, -3, -5]]; [[0.0, 6, 0]]"},
      {"[1.0, 2, 4, 8, 3]", OP(spectral::irfft(spectral::rfft(a), 5), spectral::irfft(spectral::rfft(a, 4))),
       "[1.0, 2, 4, 8, 3]; [1.0, 2, 4, 8]"},
      {"", OP(signal::hann_window(4), signal::hann_window(5), signal::hamming_window(3)),
       "[0, 0.5, 1, 0.5]; [0, 0.5, 1, 0.5, 0]; [0.08, 1, 0.08]"},
      {"[1.0, 2, 3, 4, 5]", OP(signal::frame(a, 3, 2), signal::frame(a, 3, 2, true, 9)),
       "[[1.0, 2, 3], [3, 4, 5]]; [[1.0, 2, 3], [3, 4, 5], [5, 9, 9]]"},
      {"[1.0, 2, 4, 8, 3]", OP(signal::stft(a, 3, 2)), "[[2.0, 0, -2], [8, 0, -8]]; [[0.0, -2, 0], [0, -8, 0]]"},
      {"[1.0]", OP(signal::frame(a, 1, 0)), "!frame"},
  });
}

}  // namespace
}  // namespace weft::test
