#include <algorithm>

#include "graph_model/ops/common.h"
#include "graph_model/run/op_call.h"
#include "weft/ops/creation.h"
#include "weft/ops/indexing.h"
#include "weft/ops/logic.h"
#include "weft/ops/math.h"
#include "weft/ops/reduce.h"
#include "weft/ops/search.h"
#include "weft/ops/segment.h"

namespace weft::tf {
namespace {

Values values_and_indices(const ValuesAndIndices& both) { return {both.values, both.indices}; }

Tensor gather_op(OpCall& call) {
  const int batch_dims = call.is("GatherV2") ? call.small_attr("batch_dims") : 0;
  return gather(call[0], call[1], call.count() > 2 ? call.axis(2) : 0,
                batch_dims < 0 ? batch_dims + call[1].rank() : batch_dims);
}

template <Scatter Combine>
Tensor scatter_op(OpCall& call) {
  return scatter_by_policy(call, Combine, call[0], call[1], call[2]);
}

/// An update that is NaN changes nothing.
template <Scatter Combine, int InfinitySign>
Tensor scatter_extreme_op(OpCall& call) {
  return scatter_by_policy(call, Combine, call[0], call[1], nan_as(call[2], InfinitySign * HUGE_VAL));
}

/// NaN equals nothing, so each slice that has one is kept.
ValuesAndIndices unique_but_nan(const Tensor& x, int axis) {
  ValuesAndIndices found = unique(x, axis);
  if (!is_floating(x.dtype()) || !any(is_nan(x)).item<bool>()) return found;
  const Tensor positions = positions_below(x.dim(axis));
  const Tensor has_nan = any(reshape(move_axis(is_nan(x), axis, 0), {x.dim(axis), -1}), 1);
  const ValuesAndIndices groups = unique(where(has_nan, -1 - positions, found.indices));
  return {gather(x, unsorted_segment_min(positions, groups.indices, groups.values.size()), axis), groups.indices};
}

Values list_diff_op(OpCall& call) {
  const Tensor& excluded = call[1];
  return values_and_indices(
      setdiff1d(call[0], is_floating(excluded.dtype()) ? boolean_mask(excluded, equal(excluded, excluded)) : excluded));
}

Tensor invert_permutation_op(const Tensor& x) {
  const Tensor order = argsort(with_rank(x, 1));
  const Tensor sorted = gather(x, order, 0, 0, OutOfRange::Zero);
  return checked(order, equal(sorted, positions_below(x.size())), "InvertPermutation: the input is not a permutation");
}

/// NaN counts as infinity, so that it falls after every bound.
Tensor count_not_above(const Tensor& sorted, const Tensor& values) {
  return upper_bound(sorted, nan_as(values, HUGE_VAL));
}

Values unique_op(OpCall& call) {
  const bool has_axis = call.count() > 1 && call[1].size() > 0;
  const int axis = has_axis ? call.axis(1) : 0;
  const ValuesAndIndices found = unique_but_nan(call[0], axis);
  if (call.node().op.find("Counts") == std::string::npos) return values_and_indices(found);
  return {found.values, found.indices,
          unsorted_segment_sum(ones_like(found.indices), found.indices, found.values.dim(axis))};
}

Values top_k_op(OpCall& call) {
  return values_and_indices(topk(call[0], call.count() > 1 ? call.integer(1) : call.int_attr("k")));
}

/// The exact answer is as good as any approximate one.
Values approximate_top_k_op(OpCall& call) {
  const int axis = call.small_attr("reduction_dimension");
  const Tensor sign = call.bool_attr("is_max_k") ? 1 : -1;
  const ValuesAndIndices best = topk(move_axis(call[0], axis, -1) * sign, call.int_attr("k"));
  return {move_axis(best.values * sign, -1, axis), move_axis(best.indices, -1, axis)};
}

/// Classes that tie at the boundary all count as being within it.
Tensor in_top_k_op(OpCall& call) {
  const Tensor& predictions = with_rank(call[0], 2);
  const Tensor targets = expand_dims(call[1], 1);
  const Tensor own = gather(predictions, targets, 1, 1, OutOfRange::Zero);
  const Tensor valid =
      logical_and(logical_and(targets >= 0, targets < predictions.dim(1)), all(is_finite(predictions), 1, true));
  const Tensor k = call.count() > 2 ? call[2] : int_scalar(call.int_attr("k"));
  return flatten(logical_and(valid, sum(predictions > own, 1, true) < k));
}

Tensor nth_element_op(OpCall& call) {
  const Tensor sorted = sort(call[0], -1, call.bool_attr("reverse") ? SortOrder::Descending : SortOrder::Ascending);
  return squeeze(slice_axis(sorted, -1, call.integer(1), 1), -1);
}

Tensor bucketize_op(OpCall& call) {
  const std::vector<float>& boundaries = call.list_attr("boundaries").floats;
  if (!std::is_sorted(boundaries.begin(), boundaries.end())) fail("the boundaries must be sorted");
  const DType dtype = call[0].dtype() == DType::Float64 ? DType::Float64 : DType::Float32;
  return count_not_above(cast(tensor(boundaries), dtype), cast(call[0], dtype));
}

Tensor unravel_index_op(OpCall& call) {
  const Tensor inside = logical_and(call[0] >= 0, call[0] < prod(call[1]));
  const Tensor flat = checked(call[0], inside, "UnravelIndex: an index is outside the shape");
  const Tensor strides = cumprod(call[1], 0, {.exclusive = true, .reverse = true});
  const int rank = call[0].rank() + 1;
  return mod(floor_div(flat, with_trailing_ones(strides, rank)), with_trailing_ones(call[1], rank));
}

/// `data`, with the leading axes that it shares with `labels` made into one.
Tensor rows_for(const Tensor& data, const Tensor& labels) {
  leading_axes(data, labels.rank());
  return reshape(data, Shape{labels.size()}.append(data.shape().drop_first(labels.rank())));
}

Values dynamic_partition_op(OpCall& call) {
  const std::int64_t count = call.int_attr("num_partitions");
  require_room(count, sizeof(Ints));
  const Ints partitions = call.ints(1);
  std::vector<Ints> rows(count);
  for (std::size_t row = 0; row < partitions.size(); ++row) {
    if (partitions[row] < 0 || partitions[row] >= count)
      fail("partition {} is outside [0, {})", partitions[row], count);
    rows[partitions[row]].push_back(static_cast<std::int64_t>(row));
  }
  const Tensor data = rows_for(call[0], call[1]);
  Values parts;
  for (const Ints& part : rows) parts.emplace_back(gather(data, int_tensor(part)));
  return parts;
}

Tensor dynamic_stitch_op(OpCall& call) {
  Tensors indices;
  Tensors rows;
  for (int i = 0; i < call.count() / 2; ++i) {
    indices.push_back(flatten(call[i]));
    rows.push_back(rows_for(call[call.count() / 2 + i], call[i]));
  }
  const Tensor positions = concat(indices);
  const Tensor data = concat(rows);
  const std::int64_t count = positions.size() == 0 ? 0 : std::int64_t{max(positions).item<std::int32_t>()} + 1;
  return tensor_scatter_update(zeros(data.shape().with(0, count), data.dtype()), expand_dims(positions, 1), data);
}

}  // namespace

OpDefs indexing_ops() {
  static constexpr OpDef kOps[] = {
      {"Gather GatherV2", gather_op},
      {"GatherNd",
       +[](OpCall& call) {
         return gather_nd(call[0], call[1], ignores_bad_indices(call) ? OutOfRange::Zero : OutOfRange::Throw);
       }},
      {"ScatterNd",
       +[](OpCall& call) {
         return scatter_by_policy(call, tensor_scatter_add, zeros(call.shape(2), call[1].dtype()), call[0], call[1]);
       }},
      {"TensorScatterAdd", scatter_op<tensor_scatter_add>},
      {"TensorScatterMax", scatter_extreme_op<tensor_scatter_max, -1>},
      {"TensorScatterMin", scatter_extreme_op<tensor_scatter_min, 1>},
      {"TensorScatterSub",
       +[](OpCall& call) { return scatter_by_policy(call, tensor_scatter_add, call[0], call[1], neg(call[2])); }},
      {"TensorScatterUpdate", scatter_op<tensor_scatter_update>},
      {"DynamicPartition", dynamic_partition_op},
      {"DynamicStitch ParallelDynamicStitch", dynamic_stitch_op},
      {"InvertPermutation", invert_permutation_op},
      {"UnravelIndex", unravel_index_op},

      {"ApproxTopK", approximate_top_k_op},
      {"Bucketize", bucketize_op},
      {"InTopK InTopKV2", in_top_k_op},
      {"ListDiff", list_diff_op},
      {"LowerBound", lower_bound},
      {"NthElement", nth_element_op},
      {"TopK TopKV2", top_k_op},
      {"Unique UniqueV2 UniqueWithCounts UniqueWithCountsV2", unique_op},
      {"UpperBound", count_not_above},
      {"Where", where_indices},
  };
  return kOps;
}

}  // namespace weft::tf
