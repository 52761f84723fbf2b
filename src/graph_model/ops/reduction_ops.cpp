#include <limits>

#include "graph_model/ops/common.h"
#include "graph_model/run/op_call.h"
#include "weft/ops/creation.h"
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
  if (axes.empty()) return call.is("EuclideanNorm") ? abs(x) : x;
  return wrap_to(Reduce(x, axes, call.bool_attr("keep_dims")), call.type_attr("T"));
}

/// The mean of integers is an integer.
Tensor mean_in_type(const Tensor& x, const Ints& axes, bool keep_dims) {
  if (x.dtype() != DType::Int32) return mean(x, axes, keep_dims);
  const Tensor total = sum(x, axes, keep_dims);
  return total.size() == 0 ? total : truncate_div(total, x.size() / total.size());
}

ScanOptions scan_options(OpCall& call) {
  return {.exclusive = call.bool_attr("exclusive"), .reverse = call.bool_attr("reverse")};
}

template <Tensor (*Scan)(const Tensor&, int, const ScanOptions&)>
Tensor scan_op(OpCall& call) {
  return wrap_to(Scan(call[0], call.axis(1), scan_options(call)), call.type_attr("T"));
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
  return Reduce(call[0], call[1], call.integer(2));
}

Tensor bincount_op(OpCall& call) {
  const Tensor x = call.is("Bincount") ? flatten(call[0]) : call[0];
  const Tensor weights = call[2].size() == 0 ? Tensor() : reshape(call[2], x.shape());
  return cast(dense_bincount(x, weights, call.integer(1), call.bool_attr("binary_output")), call[2].dtype());
}

Tensor histogram_op(OpCall& call) {
  const std::int64_t bins = call.integer(2);
  const Tensors bounds = unstack(cast(ensure_shape(call[1], {2}), DType::Float32));
  const Tensor positions = (cast(flatten(call[0]), DType::Float32) - bounds[0]) / (bounds[1] - bounds[0]) * bins;
  const Tensor chosen = cast(clip_by_value(floor(positions), 0, static_cast<double>(bins - 1)), DType::Int32);
  return unsorted_segment_sum(ones_like(chosen), chosen, bins);
}

}  // namespace

OpDefs reduction_ops() {
  static constexpr OpDef kOps[] = {
      {"All", reduce_op<all>},
      {"Any", reduce_op<any>},
      {"EuclideanNorm", reduce_op<euclidean_norm>},
      {"Max", reduce_op<max>},
      {"Mean", reduce_op<mean_in_type>},
      {"Min", reduce_op<min>},
      {"Prod", reduce_op<prod>},
      {"Sum", reduce_op<sum>},
      {"ArgMax", +[](OpCall& call) { return arg_max(call[0], call.axis(1)); }},
      {"ArgMin", +[](OpCall& call) { return arg_min(call[0], call.axis(1)); }},
      {"L2Loss", +[](const Tensor& x) { return sum(square(x)) * 0.5F; }},

      {"Cumprod", scan_op<cumprod>},
      {"Cumsum", scan_op<cumsum>},
      {"CumulativeLogsumexp", cumulative_log_sum_exp_op},

      {"SegmentMax", segment_max},
      {"SegmentMean", +[](const Tensor& x, const Tensor& ids) { return cast(segment_mean(x, ids), x.dtype()); }},
      {"SegmentMin", segment_min},
      {"SegmentProd", segment_prod},
      {"SegmentSum", segment_sum},
      {"UnsortedSegmentMax SegmentMaxV2", counted_segments_op<unsorted_segment_max>},
      {"UnsortedSegmentMin SegmentMinV2", counted_segments_op<unsorted_segment_min>},
      {"UnsortedSegmentProd SegmentProdV2", counted_segments_op<unsorted_segment_prod>},
      {"UnsortedSegmentSum SegmentSumV2", counted_segments_op<unsorted_segment_sum>},
      {"Bincount DenseBincount", bincount_op},
      {"HistogramFixedWidth", histogram_op},
  };
  return kOps;
}

}  // namespace weft::tf
