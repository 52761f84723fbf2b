// The functions of `keras.ops` that sum up, count and compare values.
#include <cfloat>
#include <cmath>

#include "layers/kinds/ops/tables.h"
#include "ops/index_check.h"
#include "weft/ops.h"

namespace weft::layer_impl {
namespace {

Tensor without_nans(In x, double value) { return is_floating(x.dtype()) ? where(is_nan(x), value, x) : x; }
Tensor count_of_numbers(In x, const Ints& axes, bool keep) { return sum(logical_not(is_nan(x)), axes, keep); }

Tensor mean_of_numbers(In x, const Ints& axes, bool keep) {
  return sum(without_nans(as_real(x), 0), axes, keep) / count_of_numbers(x, axes, keep);
}

Tensor variance_of_numbers(In x, const Ints& axes, bool keep) {
  return sum(square(where(is_nan(x), 0, x - mean_of_numbers(x, axes, true))), axes, keep) /
         count_of_numbers(x, axes, keep);
}

Tensor extreme_of_numbers(Args a, bool largest) {
  const Tensor x = a.x(), y = extreme_over_axis(a, without_nans(x, largest ? -INFINITY : INFINITY), largest);
  return is_floating(x.dtype()) ? where(reduce_op(a, is_nan(x), all), NAN, y) : y;
}

/// -1 where there are only NaNs.
Tensor position_among_numbers(Args a, Tensor (*find)(In, int), double worst) {
  const Tensor x = flat_unless_axis(a), counts = reduce_op(a, a.x(), count_of_numbers);
  return where(counts > 0, reshape(find(without_nans(x, worst), a.integer("axis", 0)), counts.shape()), -1);
}

Tensor scan_of_numbers(Args a, Tensor (*scan)(In, int, const ScanOptions&), double neutral) {
  const Tensor x = without_nans(flat_unless_axis(a), neutral);
  return scan(cast(x, a.dtype(x.dtype())), a.integer("axis", 0), {});
}

Tensor nan_to_num_op(Args a) {
  const Tensor x = a.x();
  if (!is_floating(x.dtype())) return x;
  const double largest = x.dtype() == DType::Float64 ? DBL_MAX : FLT_MAX;
  const auto typed = [&](const char* name, double fallback) { return scalar(a.number(name, fallback), x.dtype()); };
  return where(is_inf(x), where(x > 0, typed("posinf", largest), typed("neginf", -largest)),
               without_nans(x, a.number("nan", 0)));
}

/// `q` is in [0, 1]. Its axes come first in the result.
Tensor quantiles(Args a, const Tensor& q, std::string_view method, bool skips_nans) {
  const Tensor x = as_real(a.x());
  const Ints axes = a.has("axis") ? sorted_axes(a.ints("axis"), x.rank()) : Ints::sequence(x.rank());
  const Tensor moved = axes_last(x, axes);
  Shape kept = moved.shape().drop_last(static_cast<int>(axes.size()));
  const Tensor rows = reshape(moved, {kept.elements(), moved.shape().drop_first(kept.rank()).elements()});
  const Tensor counts = count_of_numbers(rows, 1, true), sorted = sort(without_nans(rows, INFINITY), 1);
  // In Keras's types, as other rounding would pick other neighbours.
  const Tensor places = skips_nans ? maximum(counts - 1, 0) * reshape(q, {1, -1})
                                   : cast(reshape(q, {1, -1}), DType::Float64) * (rows.dim(1) - 1);
  const auto at = [&](const Tensor& place) { return take_along_axis(sorted, cast(place, DType::Int32), 1); };
  const Tensor below = at(method == "nearest" ? round(places) : method == "higher" ? ceil(places) : floor(places));
  Tensor values = below;
  if (method == "linear" || method == "midpoint") {
    const Tensor share = method == "linear" ? cast(places - floor(places), x.dtype()) : 0.5F, above = at(ceil(places));
    values = where(above == below, below, below * (1 - share) + above * share);
  } else if (method != "nearest" && method != "higher" && method != "lower") {
    refuse_option("method", method);
  }
  values = where(skips_nans ? counts == 0 : counts < rows.dim(1), NAN, values);
  for (const std::int64_t axis : a.flag("keepdims") ? axes : Ints()) kept.insert(axis, 1);
  return reshape(transpose(values), q.shape().append(kept));
}

Tensor quantile_op(Args a, float whole, bool skips_nans) {
  std::vector<float> levels = cast(a.y(), DType::Float32).to_vector();
  for (float& level : levels) level /= whole;
  // In a model, Keras's `quantile` ignores its method.
  const std::string method = whole == 1 && !skips_nans ? "linear" : a.text("method", "linear");
  return quantiles(a, tensor(levels, a.y().shape()), method, skips_nans);
}

Tensor average_op(Args a) {
  const Tensor x = as_real(a.x());
  if (!a.has("weights")) return mean(x, a.ints("axis"));
  Tensor weights = as_real(a.y());
  if (weights.rank() == 1 && x.rank() > 1)
    weights =
        mask_for(weights, x.rank() - require.axis(a.ints("axis").size() == 1 ? a.ints("axis")[0] : x.rank(), x.rank()));
  return sum(x * weights, a.ints("axis")) / sum(broadcast_to(weights, x.shape()), a.ints("axis"));
}

/// Each entry along the axis but the last, and the one after it.
std::pair<Tensor, Tensor> neighbours(In x, int axis) {
  const std::int64_t count = std::max<std::int64_t>(x.dim(axis) - 1, 0);
  return {slice_axis(x, axis, 0, count), slice_axis(x, axis, x.dim(axis) - count, count)};
}

Tensor differences(In x, int axis) {
  const auto [before, after] = neighbours(x, axis);
  return x.dtype() == DType::Bool ? after != before : after - before;
}

Tensor diff_op(Args a) {
  Tensor x = a.x();
  const int axis = a.integer("axis", -1);
  for (int n = a.integer("n", 1); n > 0 && x.dim(axis) > 0; --n) x = differences(x, axis);
  return x;
}

Tensor trapezoid_op(Args a) {
  const int axis = a.integer("axis", -1);
  Tensor widths = a.has("dx") ? a.tensor("dx") : 1.0F;
  if (a.has("x")) widths = differences(a.y().rank() > 1 ? move_axis(a.y(), axis, -1) : a.y(), -1);
  const auto [before, after] = neighbours(move_axis(as_real(a.x()), axis, -1), -1);
  return sum((before + after) * 0.5F * widths, -1);
}

/// Each row is a variable.
Tensor covariance_op(Args a, bool correlation) {
  const Tensor rows = as_real(a.x().rank() == 1 ? expand_dims(a.x()) : a.x()), centred = rows - mean(rows, -1, true);
  Tensor y = matmul(centred, centred, false, true) / (rows.dim(-1) - 1);
  if (correlation) {
    const Tensor deviations = sqrt(linalg::matrix_diag_part(y));
    y = clip_by_value(y / (expand_dims(deviations, -1) * expand_dims(deviations, -2)), -1, 1);
  }
  return a.x().rank() == 1 || (y.size() == 1 && !correlation) ? reshape(y, {}) : y;
}

Tensor closeness_op(Args a) {
  const Tensor x = a.x(), y = a.y();
  if (!is_floating(x.dtype()) && !is_floating(y.dtype())) return x == y;
  const Tensor near = abs(x - y) <= abs(y) * a.number("rtol", 1e-5) + a.number("atol", 1e-8);
  const Tensor close = logical_or(x == y, logical_and(near, is_finite(x - y)));
  return a.flag("equal_nan") ? logical_or(close, logical_and(is_nan(x), is_nan(y))) : close;
}

Tensor membership_op(Args a) {
  const Tensor found = any(expand_dims(a.x(), -1) == flatten(a.y()), -1);
  return a.flag("invert") ? logical_not(found) : found;
}

// As in TensorFlow, all classes that tie for the last place are among the top.
Tensor in_top_k_op(Args a) {
  const Tensor score = take_along_axis(a.y(), expand_dims(as_positions(a.x()), -1), -1);
  return logical_and(all(is_finite(a.y()), -1), sum(a.y() > score, -1) < a.integer("k", 1));
}

// The shape of a result cannot follow from values.
Tensor bincount_op(Args a) {
  const int size = a.integer("minlength", 0);
  if (size == 0) throw Unsupported("weft needs a minlength that all values are below");
  const Tensor x = in_range({"bincount with this minlength"}, a.x(), size, 0, "value");
  const Tensor weights = a.has("weights") ? a.tensor("weights") : Tensor();
  const Tensor counts =
      dense_bincount(x, weights.defined() ? broadcast_to(as_real(weights), x.shape()) : weights, size);
  return cast(counts, weights.defined() ? weights.dtype() : DType::Int32);
}

Tensors histogram_op(Args a) {
  const Tensor x = flatten(as_real(a.x()));
  const int count = a.integer("bins", 10);
  Tensors ends = a.has("range") ? unstack(as_real(a.tensor("range"))) : Tensors{min(x), max(x)};
  require(ends.size() == 2 && count > 0, "it needs two ends and some bins, got {} and {}", ends.size(), count);
  const Tensor margin = where(ends[0] == ends[1], 0.5F, 0.0F), positions = numbers_below(count + 1);
  ends = {ends[0] - margin, ends[1] + margin};
  const Tensor edges = where(positions == count, ends[1], ends[0] + (ends[1] - ends[0]) / count * positions);
  const Tensor bins = where(x == ends[1], count - 1, upper_bound(edges, x) - 1);
  return {unsorted_segment_sum(ones_like(x), bins, count), edges};
}

Tensor segment_op(Args a, Tensor (*reduce)(In, In, std::int64_t)) {
  if (a.has("num_segments")) return reduce(a.x(), as_positions(a.y()), a.integer("num_segments", 0));
  if (!a.get("segment_ids").is_array()) throw Unsupported("weft needs num_segments where the ids are computed");
  const Ints ids = a.ints("segment_ids");
  const std::int64_t count = ids.empty() ? 0 : *std::max_element(ids.begin(), ids.end()) + 1;
  const Tensor y = reduce(a.x(), a.y(), count);
  if (!a.flag("sorted") || reduce == unsorted_segment_prod) return y;
  // The sorted forms give 0 for an empty segment.
  return where(mask_for(bincount(a.y(), {}, count) > 0, y.rank()), y, 0);
}

constexpr std::string_view kQuantile = "x q axis method keepdims";
constexpr std::string_view kCloseness = "x|x1 y|x2 rtol atol equal_nan";
constexpr std::string_view kSegments = "data segment_ids num_segments sorted";

const OneOutputOp kStatisticsOps[] = {
    {"nansum", [](Args a) { return reduce_op(a, without_nans(a.x(), 0), sum); }, kReduction},
    {"nanprod", [](Args a) { return reduce_op(a, without_nans(a.x(), 1), prod); }, kReduction},
    {"nanmean", [](Args a) { return reduce_op(a, a.x(), mean_of_numbers); }, kReduction},
    {"nanvar", [](Args a) { return reduce_op(a, a.x(), variance_of_numbers); }, kReduction},
    {"nanstd", [](Args a) { return sqrt(reduce_op(a, a.x(), variance_of_numbers)); }, kReduction},
    {"nanmax", [](Args a) { return extreme_of_numbers(a, true); }, kReduction},
    {"nanmin", [](Args a) { return extreme_of_numbers(a, false); }, kReduction},
    {"nanargmax", [](Args a) { return position_among_numbers(a, arg_max, -INFINITY); }, kReduction},
    {"nanargmin", [](Args a) { return position_among_numbers(a, arg_min, INFINITY); }, kReduction},
    {"nancumsum", [](Args a) { return scan_of_numbers(a, cumsum, 0); }, "x axis dtype"},
    {"nancumprod", [](Args a) { return scan_of_numbers(a, cumprod, 1); }, "x axis dtype"},
    {"nantonum", nan_to_num_op, "x nan posinf neginf"},

    {"median", [](Args a) { return quantiles(a, 0.5F, "linear", false); }, kReduction},
    {"nanmedian", [](Args a) { return quantiles(a, 0.5F, "linear", true); }, kReduction},
    {"quantile", [](Args a) { return quantile_op(a, 1, false); }, kQuantile},
    {"nanquantile", [](Args a) { return quantile_op(a, 1, true); }, kQuantile},
    {"percentile", [](Args a) { return quantile_op(a, 100, false); }, kQuantile},
    {"nanpercentile", [](Args a) { return quantile_op(a, 100, true); }, kQuantile},

    {"average", average_op, "x weights axis"},
    {"ptp", [](Args a) { return extreme_over_axis(a, a.x(), true) - extreme_over_axis(a, a.x(), false); }, kReduction},
    {"diff", diff_op, "a n axis"},
    {"trapezoid", trapezoid_op, "y x dx axis"},
    {"cov", [](Args a) { return covariance_op(a, false); }, "x"},
    {"corrcoef", [](Args a) { return covariance_op(a, true); }, "x"},
    {"cdist", [](Args a) { return euclidean_norm(as_real(expand_dims(a.x(), -2) - expand_dims(a.y(), -3)), -1); },
     "x y"},

    {"isclose", closeness_op, kCloseness},
    {"allclose", [](Args a) { return all(closeness_op(a)); }, kCloseness},
    {"isin", membership_op, "x|x1 y|x2 assume_unique invert"},
    {"intopk", in_top_k_op, "targets predictions k"},
    {"bincount", bincount_op, "x weights minlength sparse"},
    {"segmentsum", [](Args a) { return segment_op(a, unsorted_segment_sum); }, kSegments},
    {"segmentprod", [](Args a) { return segment_op(a, unsorted_segment_prod); }, kSegments},
    {"segmentmax", [](Args a) { return segment_op(a, unsorted_segment_max); }, kSegments},
    {"segmentmin", [](Args a) { return segment_op(a, unsorted_segment_min); }, kSegments},
};

const ManyOutputsOp kStatisticsOpsWithManyOutputs[] = {{"histogram", histogram_op, "x bins range"}};

}  // namespace

OpTable statistics_ops() { return {kStatisticsOps, kStatisticsOpsWithManyOutputs}; }

}  // namespace weft::layer_impl
