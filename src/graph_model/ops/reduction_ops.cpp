#include <limits>

#include "graph_model/ops/common.h"
#include "graph_model/run/op_call.h"
#include "ops/index_check.h"
#include "weft/ops/creation.h"
#include "weft/ops/indexing.h"
#include "weft/ops/logic.h"
#include "weft/ops/math.h"
#include "weft/ops/reduce.h"
#include "weft/ops/segment.h"

namespace weft::tf {
namespace {

using Reduction = Tensor (*)(const Tensor&, const Ints&, bool);

/// In a graph, no axes mean that nothing is reduced.
template <Reduction Reduce>
Tensor reduce_op(OpCall& call) {
  const Tensor x = call[0];
  Ints axes;
  for (const std::int64_t given : call.ints(1)) {
    const int axis = Check{}.axis(given, x.rank());
    if (!axes.contains(axis)) axes.push_back(axis);
  }
  const bool keep_dims = call.bool_attr("keep_dims");
  // With no axes, EuclideanNorm still takes magnitudes, so it reduces a new axis of size 1.
  if (axes.empty()) return call.is("EuclideanNorm") ? Reduce(expand_dims(x, 0), 0, false) : x;
  return Reduce(x, axes, keep_dims);
}

/// The mean of integers is an integer, and their sum has 64 bits.
Tensor mean_in_type(const Tensor& x, const Ints& axes, bool keep_dims) {
  if (!is_integer(x.dtype())) return mean(x, axes, keep_dims);
  const Tensor total = sum(x.dtype() == DType::UInt64 ? x : cast(x, DType::Int64), axes, keep_dims);
  return cast(x.size() == 0 ? total : truncate_div(total, x.size() / total.size()), x.dtype());
}

Tensor norm_in_type(const Tensor& x, const Ints& axes, bool keep_dims) {
  const bool is_whole = is_integer(x.dtype());
  return cast(
      is_whole ? sqrt(cast(sum(square(x), axes, keep_dims), DType::Float64)) : euclidean_norm(x, axes, keep_dims),
      x.dtype());
}

ScanOptions scan_options(OpCall& call) {
  return {.exclusive = call.bool_attr("exclusive"), .reverse = call.bool_attr("reverse")};
}

template <Tensor (*Scan)(const Tensor&, int, const ScanOptions&)>
Tensor scan_op(OpCall& call) {
  return Scan(call[0], call.axis(1), scan_options(call));
}

/// Doubles the span that each entry covers, so that no sum of exponentials can underflow.
Tensor cumulative_log_sum_exp_op(OpCall& call) {
  constexpr float kNothing = -std::numeric_limits<float>::infinity();
  const int axis = Check{}.axis(call.axis(1), call[0].rank());
  const std::int64_t length = call[0].dim(axis);
  const ScanOptions options = scan_options(call);
  const auto shifted = [&](const Tensor& x, std::int64_t by) {
    Paddings paddings(x.rank());
    (options.reverse ? paddings[axis].second : paddings[axis].first) = by;
    return slice_axis(pad(x, paddings, kNothing), axis, options.reverse ? by : 0, length);
  };
  Tensor result = options.exclusive ? shifted(call[0], 1) : call[0];
  for (std::int64_t span = 1; span < length; span *= 2) {
    const Tensor earlier = shifted(result, span);
    const Tensor larger = maximum(result, earlier);
    result = where(is_inf(larger), larger, larger + log1p(exp(minimum(result, earlier) - larger)));
  }
  return result;
}

template <Tensor (*Reduce)(const Tensor&, const Tensor&, std::int64_t)>
Tensor counted_segments_op(OpCall& call) {
  // A negative id drops its value.
  const std::int64_t count = call.integer(2);
  return Reduce(call.typed(0), in_range({call.node().op}, maximum(call[1], -1), count, -1, "segment id"), count);
}

/// A segment with no values gives the end of the type's range.
template <Tensor (*Reduce)(const Tensor&, const Tensor&, std::int64_t)>
Tensor counted_extremes_op(OpCall& call) {
  const Tensor extremes = counted_segments_op<Reduce>(call);
  const DataType type = call.type_attr("T");
  if (!is_short_float(type)) return extremes;
  const float largest = type == DataType::Half ? 0x1.ffcp15F : 0x1.fep127F;
  return where(is_inf(extremes), extremes, clip_by_value(extremes, -largest, largest));
}

/// Unlike the unsorted forms, it keeps infinities. A segment with no values gives zero.
template <Scatter Combine, int InfinitySign>
Tensor segment_extreme(const Tensor& x, const Tensor& ids) {
  if (!is_floating(x.dtype())) return (InfinitySign < 0 ? segment_max : segment_min)(x, ids);
  const Tensor sizes = with_trailing_ones(segment_sum(ones(ids.shape(), DType::Int32), ids), x.rank());
  const Tensor start = fill(x.shape().with(0, sizes.dim(0)), scalar(InfinitySign * HUGE_VAL, x.dtype()));
  return where(sizes > 0, Combine(start, expand_dims(ids, 1), x), 0);
}

Tensor segment_mean_in_type(const Tensor& x, const Tensor& ids) {
  const Tensor sizes = with_trailing_ones(maximum(segment_sum(ones(ids.shape(), DType::Int32), ids), 1), x.rank());
  const Tensor sums = segment_sum(x, ids);
  return is_integer(x.dtype()) ? truncate_div(sums, cast(sizes, x.dtype())) : sums / sizes;
}

/// A NaN is never the extreme.
template <Tensor (*Find)(const Tensor&, int), int InfinitySign>
Tensor arg_extreme_op(OpCall& call) {
  return Find(nan_as(call[0], InfinitySign * HUGE_VAL), call.axis(1));
}

Tensor bincount_op(OpCall& call) {
  const Tensor values = checked(call[0], call[0] >= 0, "a negative number has no bin");
  const Tensor x = call.is("Bincount") ? flatten(values) : values;
  const Tensor weights = call[2].size() == 0 ? Tensor() : reshape(call[2], x.shape());
  return cast(dense_bincount(x, weights, call.integer(1), call.optional_flag("binary_output")), call[2].dtype());
}

Tensor histogram_op(OpCall& call) {
  const std::int64_t bins = call.integer(2);
  const std::vector<double> ends = reals_of(ensure_shape(call[1], {2}));
  if (!(ends[0] < ends[1]) || bins < 1) fail("the range from {} to {} cannot have {} bins", ends[0], ends[1], bins);
  const auto count = static_cast<double>(bins);
  const Tensor values =
      cast(checked(flatten(call[0]), equal(call[0], call[0]), "a histogram cannot count NaN"), DType::Float64);
  const Tensor positions = (maximum(values, ends[0]) - ends[0]) / (ends[1] / count - ends[0] / count);
  const Tensor chosen = cast(minimum(positions, count - 1), DType::Int32);
  return unsorted_segment_sum(ones_like(chosen), chosen, bins);
}

}  // namespace

OpDefs reduction_ops() {
  static constexpr OpDef kOps[] = {
      {"All", reduce_op<all>},
      {"Any", reduce_op<any>},
      {"EuclideanNorm", reduce_op<norm_in_type>},
      {"Max", reduce_op<max>},
      {"Mean", reduce_op<mean_in_type>},
      {"Min", reduce_op<min>},
      {"Prod", reduce_op<prod>},
      {"Sum", reduce_op<sum>},
      {"ArgMax", arg_extreme_op<arg_max, -1>},
      {"ArgMin", arg_extreme_op<arg_min, 1>},
      {"L2Loss", +[](const Tensor& x) { return sum(square(x)) * 0.5F; }},

      {"Cumprod", scan_op<cumprod>},
      {"Cumsum", scan_op<cumsum>},
      {"CumulativeLogsumexp", cumulative_log_sum_exp_op},

      {"SegmentMax", segment_extreme<tensor_scatter_max, -1>},
      {"SegmentMean", segment_mean_in_type},
      {"SegmentMin", segment_extreme<tensor_scatter_min, 1>},
      {"SegmentProd", segment_prod},
      {"SegmentSum", segment_sum},
      {"UnsortedSegmentMax SegmentMaxV2", counted_extremes_op<unsorted_segment_max>},
      {"UnsortedSegmentMin SegmentMinV2", counted_extremes_op<unsorted_segment_min>},
      {"UnsortedSegmentProd SegmentProdV2", counted_segments_op<unsorted_segment_prod>},
      {"UnsortedSegmentSum SegmentSumV2", counted_segments_op<unsorted_segment_sum>},
      {"Bincount DenseBincount", bincount_op},
      {"HistogramFixedWidth", histogram_op},
  };
  return kOps;
}

}  // namespace weft::tf
