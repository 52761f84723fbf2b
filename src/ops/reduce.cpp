#include "weft/ops/reduce.h"

#include <cmath>

#include "ops/arguments.h"
#include "ops/primitives.h"
#include "weft/ops/logic.h"
#include "weft/ops/math.h"
#include "weft/ops/shape.h"

namespace weft {
namespace {

Tensor drop_reduced(const Tensor& reduced, const Ints& axes, bool keep_dims) {
  return keep_dims || axes.empty() ? reduced : squeeze(reduced, axes);
}

Tensor reduction(const Check& check, ReduceOp op, const Tensor& x, const Ints& axes, bool keep_dims) {
  const Ints resolved = resolve_axes(check, axes, x.rank());
  if (x.dtype() == DType::Complex64 && (op == ReduceOp::Sum || op == ReduceOp::Mean))
    return drop_reduced(prim::as_complex(prim::reduce(op, prim::as_pairs(x), resolved)), resolved, keep_dims);
  const Tensor operand = op == ReduceOp::Mean                         ? as_float(check, x)
                         : op == ReduceOp::Max || op == ReduceOp::Min ? as_real(check, x)
                                                                      : as_number(check, x);
  return drop_reduced(prim::reduce(op, operand, resolved), resolved, keep_dims);
}

Tensor truth_reduction(const Check& check, ReduceOp op, const Tensor& x, const Ints& axes, bool keep_dims) {
  require_dtype(check, "x", x, DType::Bool);
  return reduction(check, op, x, axes, keep_dims);
}

Tensor arg_reduction(const Check& check, ReduceOp op, const Tensor& x, int axis) {
  axis = check.axis(axis, x.rank());
  check(x.dim(axis) > 0, "axis {} of {} is empty", axis, x.shape());
  const Operation operation{Prim::ArgReduce, {x.shape().with(axis, 1), DType::Int32}, ArgReduceAttrs{op, axis}};
  return squeeze(record(operation, {as_number(check, x)}), axis);
}

Tensor cumulate(const Check& check, ReduceOp op, const Tensor& x, int axis, const ScanOptions& options) {
  const Tensor operand = as_number(check, x);
  const ScanAttrs attrs{op, check.axis(axis, x.rank()), options.exclusive, options.reverse};
  return record({Prim::Scan, type_of(operand), attrs}, {operand});
}

Tensor vector_norm(const Check& check, const Tensor& sizes, double order, const Ints& axes) {
  if (std::isinf(order)) return order > 0 ? max(sizes, axes, true) : min(sizes, axes, true);
  check(order > 0, "order must be positive or infinite, got {}", order);
  return order == 1 ? sum(sizes, axes, true) : pow(sum(pow(sizes, order), axes, true), 1 / order);
}

Tensor matrix_norm(const Check& check, const Tensor& sizes, double order, std::int64_t rows, std::int64_t columns) {
  if (order == 1) return max(sum(sizes, rows, true), columns, true);
  check(std::isinf(order), "a matrix norm has order 1, 2 or infinity, got {}", order);
  return vector_norm(check, sum(sizes, columns, true), order, rows);
}

}  // namespace

Tensor sum(const Tensor& x, const Ints& axes, bool keep_dims) {
  return reduction({"sum"}, ReduceOp::Sum, x, axes, keep_dims);
}
Tensor prod(const Tensor& x, const Ints& axes, bool keep_dims) {
  return reduction({"prod"}, ReduceOp::Prod, x, axes, keep_dims);
}
Tensor mean(const Tensor& x, const Ints& axes, bool keep_dims) {
  return reduction({"mean"}, ReduceOp::Mean, x, axes, keep_dims);
}
Tensor max(const Tensor& x, const Ints& axes, bool keep_dims) {
  return reduction({"max"}, ReduceOp::Max, x, axes, keep_dims);
}
Tensor min(const Tensor& x, const Ints& axes, bool keep_dims) {
  return reduction({"min"}, ReduceOp::Min, x, axes, keep_dims);
}
Tensor all(const Tensor& x, const Ints& axes, bool keep_dims) {
  return truth_reduction({"all"}, ReduceOp::Min, x, axes, keep_dims);
}
Tensor any(const Tensor& x, const Ints& axes, bool keep_dims) {
  return truth_reduction({"any"}, ReduceOp::Max, x, axes, keep_dims);
}

Tensor log_sum_exp(const Tensor& x, const Ints& axes, bool keep_dims) {
  const Check check{"log_sum_exp"};
  const Ints resolved = resolve_axes(check, axes, x.rank());
  const Tensor values = as_float(check, x);
  const Tensor largest = max(values, resolved, true);
  const Tensor shift = where(is_finite(largest), largest, 0.0F);
  return drop_reduced(log(sum(exp(values - shift), resolved, true)) + shift, resolved, keep_dims);
}

Tensor arg_max(const Tensor& x, int axis) { return arg_reduction({"arg_max"}, ReduceOp::Max, x, axis); }
Tensor arg_min(const Tensor& x, int axis) { return arg_reduction({"arg_min"}, ReduceOp::Min, x, axis); }

Moments moments(const Tensor& x, const Ints& axes, bool keep_dims) {
  const Check check{"moments"};
  const Ints resolved = resolve_axes(check, axes, x.rank());
  const Tensor values = as_float(check, x);
  const Tensor average = mean(values, resolved, true);
  return {drop_reduced(average, resolved, keep_dims), mean(squared_difference(values, average), resolved, keep_dims)};
}

Tensor euclidean_norm(const Tensor& x, const Ints& axes, bool keep_dims) {
  const Check check{"euclidean_norm"};
  const Tensor values = as_float(check, x.dtype() == DType::Complex64 ? abs(x) : x);
  return sqrt(reduction(check, ReduceOp::Sum, square(values), axes, keep_dims));
}

Tensor norm(const Tensor& x, double order, const Ints& axes, bool keep_dims) {
  if (order == 2) return euclidean_norm(x, axes, keep_dims);
  const Check check{"norm"};
  const Ints resolved = resolve_axes(check, axes, x.rank());
  check(axes.size() <= 2, "takes one or two axes, got {}", axes);
  const Tensor result = axes.size() == 2 ? matrix_norm(check, abs(x), order, axes[0], axes[1])
                                         : vector_norm(check, abs(x), order, resolved);
  return drop_reduced(result, resolved, keep_dims);
}

Tensor cumsum(const Tensor& x, int axis, const ScanOptions& options) {
  return cumulate({"cumsum"}, ReduceOp::Sum, x, axis, options);
}
Tensor cumprod(const Tensor& x, int axis, const ScanOptions& options) {
  return cumulate({"cumprod"}, ReduceOp::Prod, x, axis, options);
}

}  // namespace weft
