#include "weft/ops/segment.h"

#include <limits>

#include "core/numbers.h"
#include "ops/arguments.h"
#include "ops/index_check.h"
#include "ops/primitives.h"
#include "ops/scatter_rows.h"
#include "ops/sorted_ids.h"
#include "weft/ops/creation.h"
#include "weft/ops/indexing.h"
#include "weft/ops/logic.h"
#include "weft/ops/math.h"
#include "weft/ops/shape.h"

namespace weft {
namespace {

Tensor empty_segment_value(ScatterOp op, DType dtype) {
  if (op == ScatterOp::Add || op == ScatterOp::Mul) return scalar(op == ScatterOp::Mul ? 1 : 0, dtype);
  if (is_integer(dtype))
    return cast(op == ScatterOp::Max ? Tensor(lowest_of(dtype)) : Tensor(highest_of(dtype)), dtype);
  const double largest = dtype == DType::Float64    ? std::numeric_limits<double>::max()
                         : dtype == DType::Float16  ? 0x1.FFCp15
                         : dtype == DType::BFloat16 ? 0x1.FEp127
                                                    : std::numeric_limits<float>::max();
  return scalar(op == ScatterOp::Max ? -largest : largest, dtype);
}

Tensor reduce_segments(const Check& check, ScatterOp op, const Tensor& x, const Tensor& ids, std::int64_t count) {
  check(count >= 0, "the number of segments must not be negative, got {}", count);
  check(ids.rank() <= x.rank() && x.shape().slice(0, ids.rank()) == ids.shape(),
        "x {} must start with the axes of ids {}", x.shape(), ids.shape());
  const Tensor values = x.dtype() == DType::Complex64 ? x : as_number(check, x);
  const Shape shape = Shape{count}.append(x.shape().drop_first(ids.rank()));
  return scatter_rows(check, op, fill(shape, empty_segment_value(op, values.dtype())), as_indices(check, "ids", ids),
                      values);
}

/// The size of each segment, in a shape that broadcasts to `reduced`.
Tensor segment_sizes(const Check& check, const Tensor& reduced, const Tensor& ids) {
  const Tensor sizes = reduce_segments(check, ScatterOp::Add, ones_like(ids), ids, reduced.dim(0));
  return prim::reshape(sizes, Shape(Ints::filled(reduced.rank(), 1)).with(0, reduced.dim(0)));
}

Tensor average_segments(const Check& check, const Tensor& x, const Tensor& ids, std::int64_t count) {
  const Tensor sums = reduce_segments(check, ScatterOp::Add, as_float(check, x), ids, count);
  return sums / maximum(segment_sizes(check, sums, ids), 1);
}

Tensor sorted_extreme(const Check& check, ScatterOp op, const Tensor& x, const Tensor& ids) {
  const Tensor extremes = reduce_segments(check, op, x, ids, count_sorted_ids(check, ids));
  return where(segment_sizes(check, extremes, ids) > 0, extremes, 0);
}

/// `given` is [rows, n], and the result [rows, size].
Tensor count_bins(const Check& check, const Tensor& given, const Tensor& weights, std::int64_t size) {
  check(size >= 0, "size must not be negative, got {}", size);
  const Tensor x = in_range(check, as_indices(check, "x", given), std::int64_t{INT32_MAX} + 1, 0, "the value");
  const bool weighted = weights.defined() && weights.size() > 0;
  check(!weighted || weights.size() == x.size(), "got {} weights for {} values", weighted ? weights.size() : 0,
        x.size());
  const Shape view = {x.dim(0), 1, x.dim(1), 1};
  const Tensor amounts = weighted ? prim::reshape(as_number(check, weights), view)
                                  : ones(view, weights.defined() ? as_number(check, weights).dtype() : DType::Float32);
  const Tensor bins = prim::scatter(ScatterOp::Add, zeros(view.with(2, size), amounts.dtype()), x, amounts);
  return prim::reshape(bins, {x.dim(0), size});
}

}  // namespace

Tensor unsorted_segment_sum(const Tensor& x, const Tensor& ids, std::int64_t count) {
  return reduce_segments({"unsorted_segment_sum"}, ScatterOp::Add, x, ids, count);
}

Tensor unsorted_segment_mean(const Tensor& x, const Tensor& ids, std::int64_t count) {
  return average_segments({"unsorted_segment_mean"}, x, ids, count);
}

Tensor unsorted_segment_prod(const Tensor& x, const Tensor& ids, std::int64_t count) {
  return reduce_segments({"unsorted_segment_prod"}, ScatterOp::Mul, x, ids, count);
}

Tensor unsorted_segment_max(const Tensor& x, const Tensor& ids, std::int64_t count) {
  return reduce_segments({"unsorted_segment_max"}, ScatterOp::Max, x, ids, count);
}

Tensor unsorted_segment_min(const Tensor& x, const Tensor& ids, std::int64_t count) {
  return reduce_segments({"unsorted_segment_min"}, ScatterOp::Min, x, ids, count);
}

Tensor segment_sum(const Tensor& x, const Tensor& ids) {
  const Check check{"segment_sum"};
  return reduce_segments(check, ScatterOp::Add, x, ids, count_sorted_ids(check, ids));
}

Tensor segment_mean(const Tensor& x, const Tensor& ids) {
  const Check check{"segment_mean"};
  return average_segments(check, x, ids, count_sorted_ids(check, ids));
}

Tensor segment_prod(const Tensor& x, const Tensor& ids) {
  const Check check{"segment_prod"};
  return reduce_segments(check, ScatterOp::Mul, x, ids, count_sorted_ids(check, ids));
}

Tensor segment_max(const Tensor& x, const Tensor& ids) {
  return sorted_extreme({"segment_max"}, ScatterOp::Max, x, ids);
}
Tensor segment_min(const Tensor& x, const Tensor& ids) {
  return sorted_extreme({"segment_min"}, ScatterOp::Min, x, ids);
}

Tensor bincount(const Tensor& x, const Tensor& weights, std::int64_t size) {
  return flatten(count_bins({"bincount"}, prim::reshape(x, {1, x.size()}), weights, size));
}

Tensor dense_bincount(const Tensor& x, const Tensor& weights, std::int64_t size, bool binary_output) {
  const Check check{"dense_bincount"};
  check(x.rank() == 1 || x.rank() == 2, "x must have rank 1 or 2, got {}", x.shape());
  const Tensor amounts = binary_output && weights.defined() ? zeros({0}, weights.dtype()) : weights;
  const Tensor bins = count_bins(check, x.rank() == 1 ? expand_dims(x) : x, amounts, size);
  return prim::reshape(binary_output ? minimum(bins, 1) : bins, x.shape().with(-1, size));
}

Tensor confusion_matrix(const Tensor& labels, const Tensor& predictions, std::int64_t classes) {
  const Check check{"confusion_matrix"};
  require_rank(check, "labels", labels, 1);
  require_same_shape(check, labels, predictions);
  check(classes > 0, "the number of classes must be positive, got {}", classes);
  const Tensor pairs = stack({cast(labels, DType::Int32), cast(predictions, DType::Int32)}, 1);
  return scatter_nd(pairs, ones(labels.shape(), DType::Int32), {classes, classes});
}

}  // namespace weft
