#include "graph_model/ops/common.h"
#include "graph_model/run/op_call.h"
#include "ops/index_check.h"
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
  // Only the rows take part, so that the other coordinates keep all their bits.
  const Tensor& indices = with_rank(call[0], 2);
  const std::int64_t count = call.shape(2).dim(0);
  const sparse::FilledRows rows = sparse::fill_empty_rows(
      {in_range({call.node().op}, slice_axis(indices, 1, 0, 1), count, 0, "row"), call[1], {count}}, call[3]);
  const Tensor defaults = pad(cast(rows.indices, indices.dtype()), {{0, 0}, {0, indices.dim(1) - 1}});
  const Tensor filled = tensor_scatter_update(defaults, expand_dims(rows.reverse_index_map, 1), indices);
  return {filled, rows.values, rows.empty_row_indicator, rows.reverse_index_map};
}

/// In 64 bits, since a sparse tensor may have far more places than values.
Values sparse_reshape_op(OpCall& call) {
  const Shape from = call.shape(1), to = Check{}.resolve(call.shape(2), from.elements());
  const Tensor given = cast(ensure_shape(call[0], {-1, from.rank()}), DType::Int64);
  const Tensor inside = logical_and(given >= 0, given < int_tensor(from));
  const Tensor indices = checked(given, inside, "SparseReshape: an index is outside the shape");
  const Tensor places = sum(indices * int_tensor(contiguous_strides(from)), 1, true);
  return {mod(floor_div(places, int_tensor(contiguous_strides(to))), int_tensor(to)), int_tensor(to)};
}

/// The indices in row-major order, and their values.
Values in_index_order(const Tensor& indices, const Tensor& values) {
  const std::int64_t rank = with_rank(indices, 2).dim(1);
  const Ints coordinates = integers_of(indices);
  const std::int64_t* rows = coordinates.begin();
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
  enum : std::uint8_t { Indices, Entries, DenseShape, Start, Size };
  const Tensor moved = call[Indices] - call[Start];
  const Tensor inside = all(logical_and(moved >= 0, moved < call[Size]), 1);
  return {boolean_mask(moved, inside), boolean_mask(call[Entries], inside),
          relu(minimum(call[Size], call[DenseShape] - call[Start]))};
}

Values sparse_add_op(OpCall& call) {
  enum : std::uint8_t { AIndices, AValues, AShape, BIndices, BValues, BShape, Threshold };
  const Values both = in_index_order(concat({call[AIndices], call[BIndices]}), concat({call[AValues], call[BValues]}));
  const ValuesAndIndices places = unique(both[0].tensor);
  const Tensor sums = unsorted_segment_sum(both[1].tensor, places.indices, places.values.dim(0));
  // The threshold applies only where both operands have a value.
  const Tensor terms = unsorted_segment_sum(ones_like(places.indices), places.indices, places.values.dim(0));
  const Tensor kept = logical_or(terms < 2, abs(sums) >= call[Threshold]);
  return {boolean_mask(places.values, kept), boolean_mask(sums, kept), call[AShape]};
}

/// Only the values that are there take part, and a place with none gives zero.
template <Tensor (*Reduce)(const Tensor&, const Tensor&, std::int64_t)>
Tensor sparse_reduce_op(OpCall& call) {
  Shape shape = call.shape(2);
  const Ints axes = call.ints(3);
  for (const std::int64_t axis : axes) shape[Check{}.axis(axis, shape.rank())] = 1;
  const ValuesAndIndices places = unique(where(equal(int_tensor(shape), 1), 0, call[0]));
  const Tensor dense = scatter_nd(places.values, Reduce(call[1], places.indices, places.values.dim(0)), shape);
  return call.bool_attr("keep_dims") || axes.empty() ? dense : squeeze(dense, axes);
}

/// The elements of the dense operand that meet the sparse one's values.
Tensor dense_operand(OpCall& call) { return gather_nd(broadcast_to(call[3], call.shape(2)), call[0]); }

Tensor divided_by_dense(OpCall& call) {
  const Tensor divisors = dense_operand(call);
  if (!is_integer(divisors.dtype())) return call[1] / divisors;
  return truncate_div(call[1], checked(divisors, not_equal(divisors, 0), "an integer is divided by zero"));
}

/// Each row of coordinates must come after the one before, unless the node says otherwise.
Tensor sparse_to_dense_op(OpCall& call) {
  Tensor indices = call[0];
  const Shape shape = call.shape(1);
  if (call.bool_attr("validate_indices") && indices.rank() > 0 && indices.dim(0) > 1) {
    const std::int64_t count = indices.dim(0);
    const Tensor places = sum(reshape(indices, {count, shape.rank()}) * int_tensor(contiguous_strides(shape)), 1);
    const Tensor rises = slice(places, 0, count - 1) < slice(places, 1, count - 1);
    indices = checked(indices, rises, "SparseToDense: the indices are repeated, or out of order");
  }
  return sparse_to_dense(indices, call[2], shape, call[3]);
}

template <Tensor (*Reduce)(const Tensor&, const Tensor&, const Tensor&, std::optional<std::int64_t>)>
Tensor sparse_segment_op(OpCall& call) {
  return Reduce(call[0], index_input(call, 1), index_input(call, 2),
                call.count() > 3 ? std::optional(call.integer(3)) : std::nullopt);
}

Tensor sparse_matmul_op(OpCall& call) {
  const Tensors coordinates = unstack(ensure_shape(call[0], {-1, 2}), 1);
  const int row_axis = call.bool_attr("adjoint_a") ? 1 : 0;
  const Tensor dense = call.bool_attr("adjoint_b") ? conj(transpose(call[3])) : call[3];
  const std::int64_t count = call.shape(2).dim(row_axis);
  const Tensor products =
      gather(with_rank(dense, 2), coordinates[1 - row_axis]) * expand_dims(row_axis == 1 ? conj(call[1]) : call[1], 1);
  return unsorted_segment_sum(products, in_range({call.node().op}, coordinates[row_axis], count), count);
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
  const Tensor values = flatten(checked(call[1], call[1] >= 0, "a negative number has no bin"));
  const Tensor ids = where(values < bins, in_range({call.node().op}, rows, row_count, 0, "row") * bins + values, -1);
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

Tensors index_inputs(OpCall& call, int first, int skip_last) {
  Tensors found;
  for (int input = first; input < call.count() - skip_last; ++input) found.push_back(index_input(call, input));
  return found;
}

Values ragged_parts(const ragged::RaggedTensor& x) {
  Values parts = values_of(x.nested_splits);
  parts.emplace_back(x.values);
  return parts;
}

Values ragged_gather_op(OpCall& call) {
  Values parts = ragged_parts(
      ragged::gather({index_inputs(call, 0, 2), call[call.count() - 2]}, index_input(call, call.count() - 1)));
  if (call.has_attr("OUTPUT_RAGGED_RANK") && call.int_attr("OUTPUT_RAGGED_RANK") != std::ssize(parts) - 1) {
    fail("the result has {} ragged axes, and not {}", parts.size() - 1, call.int_attr("OUTPUT_RAGGED_RANK"));
  }
  return parts;
}

/// Unlike Range, RaggedRange accumulates the step, which rounds floats differently.
Values ragged_range_op(OpCall& call) {
  const Shape shape = broadcast_args(broadcast_args(call[0].shape(), call[1].shape()), call[2].shape());
  if (shape.rank() > 1) fail("the bounds must be scalars or vectors, and have shape {}", shape);
  return with_arithmetic_of(call[0].dtype(), [&]<class T>(T) -> Values {
    const auto column = [&](int input) {
      return cast(broadcast_to(call[input], shape), dtype_of<T>).template to_vector<T>();
    };
    const std::vector<T> starts = column(0), limits = column(1), deltas = column(2);
    Ints splits = 0;
    std::vector<T> values;
    for (std::size_t row = 0; row < starts.size(); ++row) {
      const std::int64_t length = range_length(starts[row], limits[row], deltas[row]);
      splits.push_back(splits.back() + length);
      require_room(splits.back(), sizeof(T));
      for (std::int64_t i = 0; i < length; ++i) values.push_back(i == 0 ? starts[row] : values.back() + deltas[row]);
    }
    return {int_tensor(splits), cast(tensor(values), call[0].dtype())};
  });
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
  return ragged::to_tensor(call[0].rank() == 0 ? PartialShape() : call.shape(0), call[1], call[2],
                           index_inputs(call, 3, 0), types);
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
      {"SparseAdd", sparse_add_op},
      {"SparseConcat", sparse_concat_op},
      {"SparseDenseCwiseAdd", +[](OpCall& call) { return call[1] + dense_operand(call); }},
      {"SparseDenseCwiseDiv", divided_by_dense},
      {"SparseDenseCwiseMul", +[](OpCall& call) { return call[1] * dense_operand(call); }},
      {"SparseReduceMax", sparse_reduce_op<unsorted_segment_max>},
      {"SparseReduceSum", sparse_reduce_op<unsorted_segment_sum>},
      {"SparseSlice", sparse_slice_op},
      {"SparseBincount", sparse_bincount_op},
      {"SparseFillEmptyRows", fill_empty_rows_op},
      {"SparseReorder", +[](OpCall& call) { return in_index_order(call[0], call[1]); }},
      {"SparseReshape", sparse_reshape_op},
      {"SparseSegmentMean SparseSegmentMeanWithNumSegments", sparse_segment_op<sparse::segment_mean>},
      {"SparseSegmentSqrtN SparseSegmentSqrtNWithNumSegments", sparse_segment_op<sparse::segment_sqrt_n>},
      {"SparseSegmentSum SparseSegmentSumWithNumSegments", sparse_segment_op<sparse::segment_sum>},
      {"SparseTensorDenseAdd", +[](OpCall& call) { return tensor_scatter_add(call[3], call[0], call[1]); }},
      {"SparseTensorDenseMatMul", sparse_matmul_op},
      {"SparseToDense", sparse_to_dense_op},

      {"RaggedBincount", ragged_bincount_op},
      {"RaggedGather", ragged_gather_op},
      {"RaggedRange", ragged_range_op},
      {"RaggedTensorToSparse", ragged_to_sparse_op},
      {"RaggedTensorToTensor", ragged_to_tensor_op},
  };
  return kOps;
}

}  // namespace weft::tf
