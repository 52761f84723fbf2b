#include "graph_model/ops/common.h"
#include "graph_model/run/op_call.h"
#include "weft/ops/creation.h"
#include "weft/ops/indexing.h"
#include "weft/ops/logic.h"
#include "weft/ops/math.h"
#include "weft/ops/nn.h"
#include "weft/ops/reduce.h"
#include "weft/ops/search.h"
#include "weft/ops/segment.h"
#include "weft/ops/sparse.h"

namespace weft::tf {
namespace {

Values fill_empty_rows_op(OpCall& call) {
  const sparse::FilledRows rows = sparse::fill_empty_rows({call[0], call[1], call.shape(2)}, call[3]);
  return {rows.indices, rows.values, rows.empty_row_indicator, rows.reverse_index_map};
}

Values sparse_reshape_op(OpCall& call) {
  const sparse::SparseTensor result = sparse::reshape({call[0], {}, call.shape(1)}, call.shape(2));
  return {result.indices, int_tensor(result.dense_shape)};
}

/// The indices in row-major order, and their values.
Values in_index_order(const Tensor& indices, const Tensor& values) {
  const std::int64_t rank = with_rank(indices, 2).dim(1);
  const std::int32_t* rows = indices.data<std::int32_t>().data();
  Ints order = Ints::sequence(indices.dim(0));
  std::stable_sort(order.begin(), order.end(), [&](std::int64_t a, std::int64_t b) {
    return std::lexicographical_compare(rows + a * rank, rows + (a + 1) * rank, rows + b * rank, rows + (b + 1) * rank);
  });
  return {gather(indices, int_tensor(order)), gather(values, int_tensor(order))};
}

Values sparse_concat_op(OpCall& call) {
  const int count = call.count() / 3;
  Shape shape = call.shape(2 * count);
  const int axis = Check{}.axis(call.small_attr("concat_dim"), shape.rank());
  Shape offset = Ints::filled(shape.size(), 0);
  Tensors indices;
  for (int i = 0; i < count; ++i) {
    indices.push_back(call[i] + int_tensor(offset));
    offset[axis] += call.shape(2 * count + i).dim(axis);
  }
  Values result = in_index_order(concat(indices), concat(call.tensors(count, count)));
  result.emplace_back(int_tensor(shape.with(axis, offset[axis])));
  return result;
}

Values sparse_slice_op(OpCall& call) {
  const Tensor moved = call[0] - call[3];
  const Tensor inside = all(logical_and(moved >= 0, moved < call[4]), 1);
  return {boolean_mask(moved, inside), boolean_mask(call[1], inside), relu(minimum(call[4], call[2] - call[3]))};
}

Values sparse_add_op(OpCall& call) {
  const Values both = in_index_order(concat({call[0], call[3]}), concat({call[1], call[4]}));
  const ValuesAndIndices places = unique(both[0].tensor);
  const Tensor sums = unsorted_segment_sum(both[1].tensor, places.indices, places.values.dim(0));
  const Tensor kept = abs(sums) >= call[6];
  return {boolean_mask(places.values, kept), boolean_mask(sums, kept), call[2]};
}

/// Only the values that are there take part, and a place with none gives zero.
template <Tensor (*Reduce)(const Tensor&, const Tensor&, std::int64_t)>
Tensor sparse_reduce_op(OpCall& call) {
  Shape shape = call.shape(2);
  const Ints axes = call.ints(3);
  for (const std::int64_t axis : axes) shape[Check{}.axis(axis, shape.rank())] = 1;
  const ValuesAndIndices places = unique(minimum(call[0], int_tensor(shape) - 1));
  const Tensor dense = scatter_nd(places.values, Reduce(call[1], places.indices, places.values.dim(0)), shape);
  return call.bool_attr("keep_dims") || axes.empty() ? dense : squeeze(dense, axes);
}

/// The elements of the dense operand that meet the sparse one's values.
Tensor dense_operand(OpCall& call) { return gather_nd(broadcast_to(call[3], call.shape(2)), call[0]); }

template <Tensor (*Reduce)(const Tensor&, const Tensor&, const Tensor&, std::optional<std::int64_t>)>
Tensor sparse_segment_op(OpCall& call) {
  return Reduce(call[0], call[1], call[2], call.count() > 3 ? std::optional(call.integer(3)) : std::nullopt);
}

Tensor sparse_matmul_op(OpCall& call) {
  const Tensors coordinates = unstack(ensure_shape(call[0], {-1, 2}), 1);
  const int row_axis = call.bool_attr("adjoint_a") ? 1 : 0;
  const Tensor dense = call.bool_attr("adjoint_b") ? transpose(call[3]) : call[3];
  const Tensor products = gather(with_rank(dense, 2), coordinates[1 - row_axis]) * expand_dims(call[1], 1);
  return unsorted_segment_sum(products, coordinates[row_axis], call.shape(2).dim(row_axis));
}

/// The row of each value.
Tensor row_ids(const Ints& splits) {
  Ints ids;
  for (std::size_t row = 0; row + 1 < splits.size(); ++row) {
    for (std::int64_t i = splits[row]; i < splits[row + 1]; ++i) ids.push_back(static_cast<std::int64_t>(row));
  }
  return int_tensor(ids);
}

/// Input 1 has the values, and the last two have the number of bins and the weights.
Tensor count_by_row(OpCall& call, const Tensor& rows, std::int64_t row_count) {
  const Tensor& weights = call[call.count() - 1];
  const std::int64_t bins = call.integer(call.count() - 2);
  const Tensor values = flatten(call[1]);
  const Tensor ids = where(logical_and(values >= 0, values < bins), rows * bins + values, -1);
  const bool binary = call.bool_attr("binary_output");
  const Tensor amounts = binary || weights.size() == 0 ? ones(values.shape(), weights.dtype()) : flatten(weights);
  const Tensor totals =
      reshape(unsorted_segment_sum(amounts, ids, Shape{row_count, bins}.elements()), {row_count, bins});
  return binary ? cast(totals > 0, weights.dtype()) : totals;
}

Tensor sparse_bincount_op(OpCall& call) {
  const Shape shape = call.shape(2);
  if (shape.rank() == 1) return squeeze(count_by_row(call, 0, 1), 0);
  return count_by_row(call, flatten(slice_axis(call[0], 1, 0, 1)), shape.dim(0));
}

Tensor ragged_bincount_op(OpCall& call) {
  const Ints splits = row_splits(call, 0, call[1].size());
  return count_by_row(call, row_ids(splits), std::ssize(splits) - 1);
}

Values ragged_parts(const ragged::RaggedTensor& x) {
  Values parts = values_of(x.nested_splits);
  parts.emplace_back(x.values);
  return parts;
}

Values ragged_gather_op(OpCall& call) {
  return ragged_parts(ragged::gather({call.tensors(0, 2), call[call.count() - 2]}, call[call.count() - 1]));
}

Tensor ragged_to_tensor_op(OpCall& call) {
  std::vector<ragged::Partition> types;
  for (const std::string& name : call.list_attr("row_partition_types").strings) {
    if (name != "FIRST_DIM_SIZE" && name != "VALUE_ROWIDS" && name != "ROW_SPLITS")
      fail("the partition {} is not supported", name);
    types.push_back(name == "ROW_SPLITS"     ? ragged::Partition::RowSplits
                    : name == "VALUE_ROWIDS" ? ragged::Partition::ValueRowIds
                                             : ragged::Partition::FirstDimSize);
  }
  return ragged::to_tensor(call[0].rank() == 0 ? PartialShape() : call.shape(0), call[1], call[2], call.tensors(3),
                           types);
}

/// Works outward from the values: each ragged axis gives a position within a row, and the row for the next.
Values ragged_to_sparse_op(OpCall& call) {
  const Tensor values = call[call.count() - 1];
  std::int64_t items = values.dim(0);
  Tensor rows = int_tensor(Ints::sequence(values.size()));
  Tensors columns;
  Ints shape;
  for (int axis = values.rank() - 1; axis > 0; --axis) {
    columns.push_back(mod(rows, values.dim(axis)));
    rows = floor_div(rows, values.dim(axis));
    shape.insert(0, values.dim(axis));
  }
  for (int input = call.count() - 2; input >= 0; --input) {
    const Ints splits = row_splits(call, input, items);
    const Tensor outer = gather(row_ids(splits), rows);
    columns.push_back(rows - gather(call[input], outer));
    rows = outer;
    items = std::ssize(splits) - 1;
    shape.insert(0, 0);
    for (std::int64_t i = 0; i < items; ++i) shape[0] = std::max(shape[0], splits[i + 1] - splits[i]);
  }
  columns.push_back(rows);
  shape.insert(0, items);
  return {stack({columns.rbegin(), columns.rend()}, 1), flatten(values), int_tensor(shape)};
}

}  // namespace

OpDefs sparse_ops() {
  static constexpr OpDef kOps[] = {
      {"SparseAdd", sparse_add_op, "sum_indices sum_values sum_shape"},
      {"SparseConcat", sparse_concat_op, "output_indices output_values output_shape"},
      {"SparseDenseCwiseAdd", +[](OpCall& call) { return call[1] + dense_operand(call); }},
      {"SparseDenseCwiseDiv", +[](OpCall& call) { return call[1] / dense_operand(call); }},
      {"SparseDenseCwiseMul", +[](OpCall& call) { return call[1] * dense_operand(call); }},
      {"SparseReduceMax", sparse_reduce_op<unsorted_segment_max>},
      {"SparseReduceSum", sparse_reduce_op<unsorted_segment_sum>},
      {"SparseSlice", sparse_slice_op, "output_indices output_values output_shape"},
      {"SparseBincount", sparse_bincount_op},
      {"SparseFillEmptyRows", fill_empty_rows_op, "output_indices output_values empty_row_indicator reverse_index_map"},
      {"SparseReorder", +[](OpCall& call) { return in_index_order(call[0], call[1]); }, "output_indices output_values"},
      {"SparseReshape", sparse_reshape_op, "output_indices output_shape"},
      {"SparseSegmentMean SparseSegmentMeanWithNumSegments", sparse_segment_op<sparse::segment_mean>},
      {"SparseSegmentSqrtN SparseSegmentSqrtNWithNumSegments", sparse_segment_op<sparse::segment_sqrt_n>},
      {"SparseSegmentSum SparseSegmentSumWithNumSegments", sparse_segment_op<sparse::segment_sum>},
      {"SparseTensorDenseAdd", +[](OpCall& call) { return tensor_scatter_add(call[3], call[0], call[1]); }},
      {"SparseTensorDenseMatMul", sparse_matmul_op},
      {"SparseToDense", +[](OpCall& call) { return sparse_to_dense(call[0], call[2], call.shape(1), call[3]); }},

      {"RaggedBincount", ragged_bincount_op},
      {"RaggedGather", ragged_gather_op, "output_nested_splits*OUTPUT_RAGGED_RANK output_dense_values"},
      {"RaggedRange", +[](OpCall& call) { return ragged_parts(ragged::range(call[0], call[1], call[2])); },
       "rt_nested_splits rt_dense_values"},
      {"RaggedTensorToSparse", ragged_to_sparse_op, "sparse_indices sparse_values sparse_dense_shape"},
      {"RaggedTensorToTensor", ragged_to_tensor_op},
  };
  return kOps;
}

}  // namespace weft::tf
