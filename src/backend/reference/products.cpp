#include <complex>
#include <numbers>

#include "backend/reference/kernels.h"

namespace weft::reference {

void matmul(const Call& call) {
  const ArrayView& a = call.inputs[0];
  const ArrayView& b = call.inputs[1];
  const MatMulAttrs& attrs = call.op.as<MatMulAttrs>();
  const std::int64_t m = call.op.shape().dim(-2);
  const std::int64_t n = call.op.shape().dim(-1);
  const std::int64_t k = a.shape().dim(attrs.transpose_a ? -2 : -1);
  const Shape batch = call.op.shape().drop_last(2);
  Cursor a_matrices(batch, broadcast_strides(a.shape().drop_last(2), batch));
  Cursor b_matrices(batch, broadcast_strides(b.shape().drop_last(2), batch));
  const std::int64_t a_step = attrs.transpose_a ? m : 1;
  const std::int64_t b_step = attrs.transpose_b ? 1 : n;
  const auto multiply = [&]<class T, class Total>(T* out, Total) {
    for (std::int64_t left = batch.elements(); left > 0; --left) {
      const T* a_matrix = a.as<T>() + a_matrices.next() * m * k;
      const T* b_matrix = b.as<T>() + b_matrices.next() * k * n;
      for (std::int64_t i = 0; i < m * n; ++i) {
        const T* row = a_matrix + i / n * (attrs.transpose_a ? 1 : k);
        const T* column = b_matrix + i % n * (attrs.transpose_b ? k : 1);
        Total total = 0;
        for (std::int64_t p = 0; p < k; ++p) total += static_cast<Total>(row[p * a_step]) * column[p * b_step];
        *out++ = static_cast<T>(total);
      }
    }
  };
  // Sums wrap around, and so their low bits are the same with or without a sign.
  if (is_floating(call.op.dtype())) {
    with_float_type(call.op.dtype(), [&]<class T>(T) { multiply(call.out<T>(), double{}); });
  } else if (element_bytes(call.op.dtype()) == 4) {
    multiply(call.out<std::uint32_t>(), std::uint32_t{});
  } else {
    multiply(call.out<std::uint64_t>(), std::uint64_t{});
  }
}

void fft(const Call& call) {
  const std::int64_t n = call.op.shape()[1];
  const bool inverse = call.op.as<FftAttrs>().inverse;
  const double turn = (inverse ? 2 : -2) * std::numbers::pi / static_cast<double>(n);
  std::vector<std::complex<double>> roots;
  for (std::int64_t i = 0; i < n; ++i) roots.push_back(std::polar(1.0, turn * static_cast<double>(i)));
  for (std::int64_t i = 0; i < call.op.shape()[0] * n; ++i) {
    const float* row = call.inputs[0].as<float>() + i / n * n * 2;
    std::complex<double> total;
    for (std::int64_t j = 0; j < n; ++j)
      total += std::complex<double>(row[2 * j], row[2 * j + 1]) * roots[i % n * j % n];
    if (inverse) total /= static_cast<double>(n);
    call.out<float>()[2 * i] = static_cast<float>(total.real());
    call.out<float>()[2 * i + 1] = static_cast<float>(total.imag());
  }
}

}  // namespace weft::reference
