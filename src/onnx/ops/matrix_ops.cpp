#include "engine/record.h"
#include "onnx/op_call.h"
#include "weft/ops/linalg.h"
#include "weft/ops/math.h"
#include "weft/ops/shape.h"

namespace weft::onnx {
namespace {

/// As NumPy's: a vector is a row on the left and a column on the right, and that axis then goes.
Tensor matmul_op(const Tensor& a, const Tensor& b) {
  Tensor product = matmul(a.rank() == 1 ? expand_dims(a, 0) : a, b.rank() == 1 ? expand_dims(b, 1) : b);
  if (a.rank() == 1) product = squeeze(product, -2);
  return b.rank() == 1 ? squeeze(product, -1) : product;
}

Tensor gemm_op(OpCall& call) {
  const auto scaled = [](const Tensor& x, float factor) {
    return factor == 1 ? x : cast((is_integer(x.dtype()) ? cast(x, DType::Float64) : x) * factor, x.dtype());
  };
  const Tensor product = scaled(
      matmul(of_rank(call[0], 2, "A"), of_rank(call[1], 2, "B"), call.bool_attr("transA"), call.bool_attr("transB")),
      call.float_attr("alpha"));
  if (!call.has(2) || call.float_attr("beta") == 0) return product;
  return ensure_shape(product + scaled(call[2], call.float_attr("beta")), product.shape());
}

Tensor einsum_op(OpCall& call) {
  std::string equation(call.string_attr("equation"));
  std::erase(equation, ' ');
  return einsum(equation, call.tensors());
}

/// Gaussian elimination with partial pivoting, in place.
double determinant_of(std::span<double> matrix, std::int64_t n) {
  double result = 1;
  for (std::int64_t column = 0; column < n; ++column) {
    std::int64_t pivot = column;
    for (std::int64_t row = column + 1; row < n; ++row) {
      if (std::abs(matrix[row * n + column]) > std::abs(matrix[pivot * n + column])) pivot = row;
    }
    double* const top = &matrix[column * n];
    if (pivot != column) std::swap_ranges(top, top + n, &matrix[pivot * n]);
    result *= pivot != column ? -top[column] : top[column];
    if (top[column] == 0) break;
    for (std::int64_t row = column + 1; row < n; ++row) {
      const double factor = matrix[row * n + column] / top[column];
      for (std::int64_t i = column; i < n; ++i) matrix[row * n + i] -= factor * top[i];
    }
  }
  return result;
}

Tensor det_op(const Tensor& x) {
  if (x.dim(-1) != x.dim(-2)) fail("the matrices must be square, and have shape {}", x.shape());
  static const auto kernel = std::make_shared<const HostKernel>(
      HostKernel{.name = "Det", .run = [](std::span<const ArrayView> inputs, const TensorType& type, void* output) {
                   const std::int64_t n = inputs[0].shape().back();
                   std::vector<double> matrix(type.elements() > 0 ? n * n : 0);
                   for (std::int64_t i = 0; i < type.elements(); ++i) {
                     std::copy_n(inputs[0].as<double>() + i * n * n, n * n, matrix.begin());
                     static_cast<double*>(output)[i] = determinant_of(matrix, n);
                   }
                 }});
  return cast(
      record({Prim::Host, {x.shape().drop_last(2), DType::Float64}, HostAttrs{kernel}}, {cast(x, DType::Float64)}),
      x.dtype());
}

}  // namespace

OpDefs matrix_ops() {
  static constexpr OpDef kOps[] = {
      {"Det", {11}, 1, "", det_op},
      {"Einsum", {12}, kManyInputs, "equation!", einsum_op},
      {"Gemm", {7}, 3, "alpha=1 beta=1 transA=0 transB=0", gemm_op},
      {"MatMul", {1}, 2, "", matmul_op},
  };
  return kOps;
}

}  // namespace weft::onnx
