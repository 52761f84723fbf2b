#include "autodiff/rules.h"
#include "ops/primitives.h"
#include "weft/ops/creation.h"
#include "weft/ops/logic.h"
#include "weft/ops/math.h"

namespace weft::autodiff {
namespace {

Tensor as_weights(const Tensor& mask, const Tensor& like) { return cast(mask, like.dtype()); }

/// Of several assignments to one place only the last counts.
Tensor assigned_updates_grad(const GradCall& call) {
  const Tensor& indices = call.inputs[1];
  const Shape one_per_index{indices.dim(0), 1, indices.dim(1), 1};
  const Tensor order = prim::broadcast(prim::iota(indices.dim(1), 2, 4), one_per_index);
  const Tensor last =
      prim::scatter(ScatterOp::Assign, zeros(one_per_index.with(2, call.y.dim(2)), DType::Int32), indices, order);
  return where(prim::gather(last, indices) == order, prim::gather(call.dy, indices), 0.0f);
}

/// Each factor's gradient holds the product of the others, which division alone cannot give where a factor is zero.
Tensor multiplied_updates_grad(const GradCall& call) {
  const Tensor& base = call.inputs[0];
  const Tensor& indices = call.inputs[1];
  const Tensor is_zero = call.inputs[2] == 0.0f;
  const Tensor factors = where(is_zero, 1.0f, call.inputs[2]);
  const Tensor product = prim::scatter(ScatterOp::Mul, base, indices, factors);
  const Tensor zero_count = prim::scatter(ScatterOp::Add, zeros_like(base), indices, as_weights(is_zero, call.y));
  const Tensor others_are_nonzero = prim::gather(zero_count, indices) == as_weights(is_zero, call.y);
  return where(others_are_nonzero, prim::gather(call.dy * product, indices) / factors, 0.0f);
}

/// Values that tie for the extreme share its gradient equally.
Tensor extreme_grad(const GradCall& call, int input) {
  const Tensor& indices = call.inputs[1];
  const Tensor base_wins = as_weights(call.inputs[0] == call.y, call.y);
  const Tensor update_wins = as_weights(call.inputs[2] == prim::gather(call.y, indices), call.y);
  const Tensor share = call.dy / prim::scatter(ScatterOp::Add, base_wins, indices, update_wins);
  return input == 0 ? share * base_wins : prim::gather(share, indices) * update_wins;
}

}  // namespace

Tensor gather_grad(const GradCall& call) {
  const Shape& shape = call.inputs[0].shape();
  const Tensor& indices = call.inputs[1];
  if (is_floating(call.dy.dtype()))
    return prim::scatter(ScatterOp::Add, zeros(shape, call.dy.dtype()), indices, call.dy);
  const std::int64_t inner = 2 * shape[3];
  const Tensor pairs = prim::reshape(prim::as_pairs(call.dy), call.dy.shape().with(3, inner));
  const Tensor sums = prim::scatter(ScatterOp::Add, zeros(shape.with(3, inner)), indices, pairs);
  return prim::as_complex(prim::reshape(sums, shape.append(2)));
}

Tensor scatter_grad(const GradCall& call, int input) {
  const Tensor& indices = call.inputs[1];
  const Tensor& updates = call.inputs[2];
  switch (call.op.as<ScatterOp>()) {
    case ScatterOp::Add:
      return input == 0 ? call.dy : prim::gather(call.dy, indices);
    case ScatterOp::Assign:
      return input == 0 ? prim::scatter(ScatterOp::Assign, call.dy, indices, zeros_like(updates))
                        : assigned_updates_grad(call);
    case ScatterOp::Mul:
      return input == 0 ? prim::scatter(ScatterOp::Mul, call.dy, indices, updates) : multiplied_updates_grad(call);
    default:
      return extreme_grad(call, input);
  }
}

}  // namespace weft::autodiff
