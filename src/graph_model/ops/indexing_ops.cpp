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
  const int batch_dims = call.small_attr("batch_dims", 0);
  return gather(call[0], cast(call[1], DType::Int32), call.count() > 2 ? call.axis(2) : 0,
                batch_dims < 0 ? batch_dims + call[1].rank() : batch_dims);
}

template <Tensor (*Scatter)(const Tensor&, const Tensor&, const Tensor&)>
Tensor scatter_op(OpCall& call) {
  return Scatter(call[0], call[1], call[2]);
}

Values unique_op(OpCall& call) {
  const bool has_axis = call.count() > 1 && call[1].size() > 0;
  const int axis = has_axis ? call.axis(1) : 0;
  const ValuesAndIndices found = unique(call[0], axis);
  if (call.node().op.find("Counts") == std::string::npos) return values_and_indices(found);
  return {found.values, found.indices,
          unsorted_segment_sum(ones_like(found.indices), found.indices, found.values.dim(axis))};
}

Values top_k_op(OpCall& call) {
  return values_and_indices(topk(call[0], call.count() > 1 ? call.integer(1) : call.int_attr("k")));
}

/// The exact answer is as good as any approximate one.
Values approximate_top_k_op(OpCall& call) {
  const int axis = call.small_attr("reduction_dimension", -1);
  const Tensor sign = call.bool_attr("is_max_k", true) ? 1 : -1;
  const ValuesAndIndices best = topk(move_axis(call[0], axis, -1) * sign, call.int_attr("k"));
  return {move_axis(best.values * sign, -1, axis), move_axis(best.indices, -1, axis)};
}

/// Classes that tie at the boundary all count as being within it.
Tensor in_top_k_op(OpCall& call) {
  const Tensor& predictions = with_rank(call[0], 2);
  const Tensor targets = expand_dims(call[1], 1);
  const Tensor own = gather(predictions, targets, 1, 1, OutOfRange::Zero);
  const Tensor valid = logical_and(logical_and(targets >= 0, targets < predictions.dim(1)), is_finite(own));
  const Tensor k = call.count() > 2 ? call[2] : int_scalar(call.int_attr("k"));
  return flatten(logical_and(valid, sum(predictions > own, 1, true) < k));
}

Tensor nth_element_op(OpCall& call) {
  const Tensor sorted = sort(call[0], -1, call.bool_attr("reverse") ? SortOrder::Descending : SortOrder::Ascending);
  return squeeze(slice_axis(sorted, -1, call.integer(1), 1), -1);
}

Tensor bucketize_op(OpCall& call) {
  const Tensor boundaries = tensor(call.list_attr("boundaries").floats, Shape{1, -1});
  return reshape(upper_bound(boundaries, reshape(cast(call[0], DType::Float32), {1, call[0].size()})), call[0].shape());
}

Tensor unravel_index_op(OpCall& call) {
  const Tensor strides = cumprod(call[1], 0, {.exclusive = true, .reverse = true});
  const int rank = call[0].rank() + 1;
  return mod(floor_div(call[0], with_trailing_ones(strides, rank)), with_trailing_ones(call[1], rank));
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
      {"GatherNd", +[](const Tensor& x, const Tensor& indices) { return gather_nd(x, cast(indices, DType::Int32)); }},
      {"ScatterNd", +[](OpCall& call) { return scatter_nd(call[0], call[1], call.shape(2)); }},
      {"TensorScatterAdd", scatter_op<tensor_scatter_add>},
      {"TensorScatterMax", scatter_op<tensor_scatter_max>},
      {"TensorScatterMin", scatter_op<tensor_scatter_min>},
      {"TensorScatterSub", +[](OpCall& call) { return tensor_scatter_add(call[0], call[1], neg(call[2])); }},
      {"TensorScatterUpdate", scatter_op<tensor_scatter_update>},
      {"DynamicPartition", dynamic_partition_op},
      {"DynamicStitch ParallelDynamicStitch", dynamic_stitch_op},
      {"InvertPermutation", +[](const Tensor& x) { return argsort(x); }},
      {"UnravelIndex", unravel_index_op},

      {"ApproxTopK", approximate_top_k_op, "values indices"},
      {"Bucketize", bucketize_op},
      {"InTopK InTopKV2", in_top_k_op},
      {"ListDiff", +[](OpCall& call) { return values_and_indices(setdiff1d(call[0], call[1])); }, "out idx"},
      {"LowerBound", lower_bound},
      {"NthElement", nth_element_op},
      {"TopK TopKV2", top_k_op, "values indices"},
      {"Unique UniqueV2 UniqueWithCounts UniqueWithCountsV2", unique_op, "y idx count"},
      {"UpperBound", upper_bound},
      {"Where", where_indices},
  };
  return kOps;
}

}  // namespace weft::tf
