#include "ops/primitives.h"
#include "tflite/ops/op_call.h"
#include "tflite/ops/quantization.h"
#include "weft/ops.h"

namespace weft::tflite {
namespace {

Tensor gather_op(OpCall& call) {
  return gather(call[0], call[1], call.int_option("axis"), call.int_option("batch_dims"));
}

/// Only the rows that are read are scaled.
Tensor embedding_lookup_op(OpCall& call) {
  const TensorDef& table = call.input_def(1);
  const Tensor& ids = call.levels(0);
  Tensor rows = gather(call.levels(1), ids);
  if (!table.is_quantized() || call.output_def().is_quantized()) return rows;
  if (table.quantization.scales.size() == 1 || table.quantization.axis != 0) return real_from_levels(rows, table);
  const Shape column = Shape{-1}.append(Ints::filled(table.shape.size() - 1, 1));
  return rows * gather(tensor(table.quantization.scales, column), ids);
}

Tensor one_hot_op(OpCall& call) {
  const Tensor is_on = one_hot(call[0], call.integer(1), {.dtype = DType::Bool, .axis = call.int_option("axis")});
  return where(is_on, reshape(call[2], {}), reshape(call[3], {}));
}

/// Each offset is clamped so that the update fits.
Tensor with_update(const Tensor& x, const Tensor& update, const Tensor& offsets, int axis) {
  while (axis < x.rank() && x.dim(axis) == update.dim(axis)) ++axis;
  if (axis == x.rank()) return update;
  if (update.dim(axis) > x.dim(axis)) fail("the update {} is larger than {}", update.shape(), x.shape());
  const Tensor offset =
      cast(clip_by_value(squeeze(slice(offsets, axis, 1)), 0, static_cast<double>(x.dim(axis) - update.dim(axis))),
           DType::Int32);
  const Tensor band = gather(x, prim::iota(update.dim(axis)) + offset, axis, 0, OutOfRange::Zero);
  return update_slice(x, with_update(band, update, offsets, axis + 1), axis, offset);
}

Tensor dynamic_update_slice_op(OpCall& call) {
  const Tensor x = call[0], update = call[1], offsets = call[2];
  if (update.rank() != x.rank() || offsets.shape() != Shape{x.rank()}) {
    fail("an update {} at offsets {} does not fit {}", update.shape(), offsets.shape(), x.shape());
  }
  return with_update(x, update, offsets, 0);
}

Tensor bucketize_op(OpCall& call) {
  const Tensor x = cast(call[0], DType::Float64);
  return reshape(upper_bound(tensor(call.list_option("boundaries")), flatten(x)), x.shape());
}

template <Tensor (*Reduce)(const Tensor&, const Tensor&, std::int64_t)>
Tensor unsorted_segment_op(OpCall& call) {
  return Reduce(call[0], call[1], call.integer(2));
}

Tensors both_of(const ValuesAndIndices& found) { return {found.values, found.indices}; }

Tensor reverse_sequence_op(OpCall& call) {
  return reverse_sequence(call[0], call[1], call.int_option("seq_dim"), call.int_option("batch_dim"));
}

}  // namespace

OpDefs indexing_ops() {
  using enum Operands;
  static constexpr OpDef kOps[] = {
      {"BUCKETIZE", bucketize_op},
      {"DYNAMIC_UPDATE_SLICE", dynamic_update_slice_op, Moved},
      {"EMBEDDING_LOOKUP", embedding_lookup_op, Levels},
      {"GATHER", gather_op, Moved},
      {"GATHER_ND", +[](const Tensor& x, const Tensor& indices) { return gather_nd(x, indices); }, Moved},
      {"ONE_HOT", one_hot_op, Moved},
      {"REVERSE_SEQUENCE", reverse_sequence_op, Moved},
      {"SCATTER_ND", +[](OpCall& call) { return scatter_nd(call[0], call[1], call.ints(2)); }},
      {"SEGMENT_SUM", segment_sum},
      {"SPARSE_TO_DENSE", +[](OpCall& call) { return sparse_to_dense(call[0], call[2], call.ints(1), call[3]); },
       Moved},
      {"TOPK_V2", +[](OpCall& call) { return both_of(topk(call[0], call.integer(1))); }, Moved},
      {"UNIQUE", +[](OpCall& call) { return both_of(unique(call[0])); }, Moved},
      {"UNSORTED_SEGMENT_MAX", unsorted_segment_op<unsorted_segment_max>},
      {"UNSORTED_SEGMENT_MIN", unsorted_segment_op<unsorted_segment_min>},
      {"UNSORTED_SEGMENT_PROD", unsorted_segment_op<unsorted_segment_prod>},
      {"UNSORTED_SEGMENT_SUM", unsorted_segment_op<unsorted_segment_sum>},
      {"WHERE", where_indices},
  };
  return kOps;
}

}  // namespace weft::tflite
