#include "autodiff/rules.h"
#include "engine/record.h"
#include "ops/primitives.h"
#include "weft/ops/linalg.h"
#include "weft/ops/math.h"
#include "weft/ops/shape.h"

namespace weft::autodiff {
namespace {

Tensor as_rows(const Tensor& x) { return prim::reshape(x, {x.size() / x.dim(-1), x.dim(-1)}); }

}  // namespace

void add_matmul_grad(const GradCall& call, int input, GradientSum& sum) {
  const bool transpose_a = call.op.as<MatMulAttrs>().transpose_a;
  const bool transpose_b = call.op.as<MatMulAttrs>().transpose_b;
  const Tensor& a = call.inputs[0];
  const Tensor& b = call.inputs[1];
  const Tensor& dy = call.dy;
  if (input == 0) {
    sum.add(
        prim::sum_to(transpose_a ? matmul(b, dy, transpose_b, true) : matmul(dy, b, false, !transpose_b), a.shape()));
  } else if (!transpose_a && b.shape().drop_last(2).elements() == 1) {
    // One matrix serves the whole batch, so the sum over the batch is part of the product.
    const Tensor left = as_rows(transpose_b ? dy : a);
    const Tensor right = as_rows(transpose_b ? a : dy);
    if (b.rank() == 2) {
      sum.add_product(left, right);
    } else {
      sum.add(prim::reshape(matmul(left, right, true), b.shape()));
    }
  } else {
    sum.add(prim::sum_to(transpose_b ? matmul(dy, a, true, transpose_a) : matmul(a, dy, !transpose_a), b.shape()));
  }
}

/// A convolution relates an image, a filter and a result, and each of the three primitives gives one of those from the
/// other two. So the gradient of an input is the primitive that gives that input, with `dy` in the output's role.
Tensor conv_grad(const GradCall& call, int input) {
  const auto& [op, inputs, y, dy] = call;
  const auto emit = [&call, input](Prim prim, const Tensor& first, const Tensor& second) {
    return record({prim, type_of(call.inputs[input]), call.op.attrs}, {first, second});
  };
  if (op.is(Prim::Conv)) {
    return input == 0 ? emit(Prim::ConvGradInput, dy, inputs[1]) : emit(Prim::ConvGradFilter, inputs[0], dy);
  }
  if (op.is(Prim::ConvGradInput)) {
    return input == 0 ? emit(Prim::Conv, dy, inputs[1]) : emit(Prim::ConvGradFilter, dy, inputs[0]);
  }
  return input == 0 ? emit(Prim::ConvGradInput, inputs[1], dy) : emit(Prim::Conv, inputs[0], dy);
}

Tensor pool_grad_grad(const GradCall& call) {
  const auto& [op, window] = call.op.as<PoolAttrs>();
  const TensorType& pooled = type_of(call.inputs[0]);
  if (op == PoolOp::Average) return record({Prim::Pool, pooled, call.op.attrs}, {call.dy});
  const Tensor& x = call.inputs[1];
  const Tensor positions = record({Prim::Pool, {pooled.shape, DType::Int32}, PoolAttrs{PoolOp::ArgMax, window}}, {x});
  const Tensor indices = reshape(positions * x.dim(-1) + prim::iota(x.dim(-1)), {x.dim(0), -1});
  return reshape(prim::gather(reshape(call.dy, {x.dim(0), 1, -1, 1}), indices), pooled.shape);
}

}  // namespace weft::autodiff
