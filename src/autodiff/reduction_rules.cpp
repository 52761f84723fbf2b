#include "autodiff/rules.h"
#include "ops/primitives.h"
#include "weft/ops/logic.h"
#include "weft/ops/math.h"
#include "weft/ops/reduce.h"
#include "weft/ops/shape.h"

namespace weft::autodiff {
namespace {

/// For each element, the product of all others along `axes`. It never divides, so zeros are no special case.
Tensor product_of_others(const Tensor& x, const Ints& axes) {
  Ints order;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (!axes.contains(axis)) order.push_back(axis);
  }
  const int kept = static_cast<int>(order.size());
  for (const std::int64_t axis : axes) order.push_back(axis);
  const Tensor moved = prim::transpose(x, order);
  const Tensor rows = reshape(moved, {moved.shape().slice(0, kept).elements(), -1});
  const Tensor others = cumprod(rows, 1, {.exclusive = true}) * cumprod(rows, 1, {.exclusive = true, .reverse = true});
  return prim::transpose(reshape(others, moved.shape()), prim::inverse_permutation(order));
}

/// Entry i is what the scan meets `distance` entries after i, or zero past the end.
Tensor look_ahead(const Tensor& x, const ScanAttrs& scan, std::int64_t distance) {
  Paddings paddings(x.rank());
  (scan.reverse ? paddings[scan.axis].first : paddings[scan.axis].second) = distance;
  return pad(slice_axis(x, scan.axis, scan.reverse ? 0 : distance, x.dim(scan.axis) - distance), paddings);
}

/// The gradient is the product before entry i times s[i] = dy[i] + x[i + 1] * s[i + 1]. That recurrence is solved by
/// doubling its reach, which needs no division by entries that may be zero.
Tensor cumprod_grad(const Tensor& x, const Tensor& dy, const ScanAttrs& scan) {
  Tensor sums = scan.exclusive ? look_ahead(dy, scan, 1) : dy;
  Tensor factors = look_ahead(x, scan, 1);
  for (std::int64_t reach = 1; reach < x.dim(scan.axis); reach *= 2) {
    sums += factors * look_ahead(sums, scan, reach);
    factors *= look_ahead(factors, scan, reach);
  }
  return sums * cumprod(x, scan.axis, {.exclusive = true, .reverse = scan.reverse});
}

}  // namespace

Tensor reduce_grad(const GradCall& call) {
  const auto& [op, axes] = call.op.as<ReduceAttrs>();
  const Tensor& x = call.inputs[0];
  switch (op) {
    case ReduceOp::Sum:
      return prim::broadcast(call.dy, x.shape());
    case ReduceOp::Mean:
      return prim::broadcast(call.dy * (static_cast<double>(call.y.size()) / static_cast<double>(x.size())), x.shape());
    case ReduceOp::Prod:
      return call.dy * product_of_others(x, axes);
    default:
      // As in TF.js, each of several equal extremes gets the whole gradient.
      return where(x == call.y, call.dy, 0.0f);
  }
}

Tensor scan_grad(const GradCall& call) {
  const auto& scan = call.op.as<ScanAttrs>();
  if (scan.op == ReduceOp::Prod) return cumprod_grad(call.inputs[0], call.dy, scan);
  return cumsum(call.dy, scan.axis, {.exclusive = scan.exclusive, .reverse = !scan.reverse});
}

Tensor normalize_grad(const GradCall& call) {
  const auto& [op, inputs, y, dy] = call;
  const Tensor scale = rsqrt(moments(inputs[0], -1, true).variance + op.as<NormalizeAttrs>().epsilon);
  return (dy - mean(dy, -1, true) - y * mean(dy * y, -1, true)) * scale;
}

}  // namespace weft::autodiff
