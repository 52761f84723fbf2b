#include <algorithm>

#include "graph_model/ops/common.h"
#include "graph_model/run/op_call.h"
#include "weft/ops/creation.h"
#include "weft/ops/indexing.h"
#include "weft/ops/math.h"

namespace weft::tf {
namespace {

Values shape_n_op(OpCall& call) {
  Values shapes;
  for (const Tensor& x : call.tensors()) shapes.emplace_back(int_tensor(x.shape()));
  return shapes;
}

Tensor ensure_shape_op(OpCall& call) {
  const PartialShape shape = call.count() > 1 ? call.shape(1) : call.shape_attr("shape");
  return shape ? ensure_shape(call[0], *shape) : call[0];
}

Tensor reshape_op(OpCall& call) { return runner::reshape_allowing_empty(call[0], call.shape(1)); }

Tensor squeeze_op(OpCall& call) {
  const Ints axes = call.ints_attr("squeeze_dims"), tfjs_axes = call.ints_attr("axis");
  return squeeze(call[0], tfjs_axes.empty() ? axes : tfjs_axes);
}

Tensor concat_op(OpCall& call) {
  return call.is("Concat") ? concat(call.tensors(1), call.axis(0))
                           : concat(call.tensors(0, 1), call.axis(call.count() - 1));
}

Values split_op(OpCall& call) { return values_of(split(call[1], call.int_attr("num_split"), call.axis(0))); }

/// The node says how many outputs it has.
Values counted_parts(const OpCall& call, std::string_view attribute, const Tensors& parts) {
  if (call.has_attr(attribute) && call.int_attr(attribute) != std::ssize(parts)) {
    fail("the input has {} parts, and '{}' is {}", parts.size(), attribute, call.int_attr(attribute));
  }
  return values_of(parts);
}

Tensor conjugate_transpose_op(OpCall& call) {
  const Tensor x = transpose(call[0], call.ints(1));
  return x.dtype() == DType::Complex64 ? conj(x) : x;
}

Tensor reverse_op(OpCall& call) {
  Ints axes;
  if (call[1].dtype() == DType::Bool) {
    const Ints flags = call.ints(1);
    for (std::size_t axis = 0; axis < flags.size(); ++axis) {
      if (flags[axis] != 0) axes.push_back(static_cast<std::int64_t>(axis));
    }
  } else {
    axes = call.ints(1);
  }
  return axes.empty() ? call[0] : reverse(call[0], axes);
}

Tensor pad_op(OpCall& call) {
  if (call.count() > 2) return pad(call[0], call.paddings(1), call[2]);
  const float value = call.float_attr("constant_value");
  return pad(call[0], call.paddings(1), value == 0 ? Tensor() : scalar(value, call[0].dtype()));
}

Tensor mirror_pad_op(OpCall& call) {
  return mirror_pad(
      call[0], call.paddings(1),
      call.enum_attr<MirrorMode>("mode", {{"REFLECT", MirrorMode::Reflect}, {"SYMMETRIC", MirrorMode::Symmetric}}));
}

template <Tensor (*Rearrange)(const Tensor&, const Ints&, const Paddings&)>
Tensor blocks_op(OpCall& call) {
  if (call.node().op.ends_with("ND")) return Rearrange(call[0], call.ints(1), call.paddings(2));
  return Rearrange(call[0], Ints::filled(2, call.int_attr("block_size")), call.paddings(1));
}

}  // namespace

OpDefs array_ops() {
  static constexpr OpDef kOps[] = {
      {"Rank", +[](const Tensor& x) { return int_scalar(x.rank()); }},
      {"Shape", +[](const Tensor& x) { return int_tensor(x.shape()); }},
      {"ShapeN", shape_n_op},
      {"Size", +[](const Tensor& x) { return int_scalar(x.size()); }},
      {"BroadcastArgs", +[](OpCall& call) { return int_tensor(broadcast_args(call.shape(0), call.shape(1))); }},
      {"BroadcastTo", +[](OpCall& call) { return broadcast_to(call[0], call.shape(1)); }},
      {"EnsureShape", ensure_shape_op},
      {"ExpandDims", +[](OpCall& call) { return expand_dims(call[0], call.axis(1)); }},
      {"Reshape", reshape_op},
      {"Squeeze", squeeze_op},
      {"Tile", +[](OpCall& call) { return tile(call[0], call.ints(1)); }},
      {"Transpose", +[](OpCall& call) { return transpose(call[0], call.ints(1)); }},
      {"ConjugateTranspose", conjugate_transpose_op},

      {"Concat ConcatV2", concat_op},
      {"ParallelConcat", +[](OpCall& call) { return concat(call.tensors()); }},
      {"Pack", +[](OpCall& call) { return stack(call.tensors(), call.small_attr("axis")); }},
      {"Split", split_op},
      {"SplitV",
       +[](OpCall& call) {
         return counted_parts(call, "num_split", split_sizes(call[0], call.ints(1), call.axis(2)));
       }},
      {"Unpack", +[](OpCall& call) { return counted_parts(call, "num", unstack(call[0], call.small_attr("axis"))); }},

      {"Slice", +[](OpCall& call) { return slice(call[0], call.ints(1), call.ints(2)); }},
      {"StridedSlice", +[](OpCall& call) { return strided_slice_of(call, call[0]); }},
      {"StridedSliceGrad",
       +[](OpCall& call) { return update_strided_slice(call, zeros(call.shape(0), call[4].dtype())); }},
      {"TensorStridedSliceUpdate", +[](OpCall& call) { return update_strided_slice(call, call[0]); }},
      {"Reverse ReverseV2", reverse_op},
      {"ReverseSequence",
       +[](OpCall& call) {
         return reverse_sequence(call[0], call[1], call.small_attr("seq_dim"), call.small_attr("batch_dim"));
       }},
      {"Roll", +[](OpCall& call) { return roll(call[0], call.ints(1), call.ints(2)); }},
      {"Pad PadV2", pad_op},
      {"MirrorPad", mirror_pad_op},

      {"BatchToSpace BatchToSpaceND", blocks_op<batch_to_space_nd>},
      {"SpaceToBatch SpaceToBatchND", blocks_op<space_to_batch_nd>},
      {"DepthToSpace",
       +[](OpCall& call) { return depth_to_space(call[0], call.int_attr("block_size"), call.data_format()); }},
      {"SpaceToDepth",
       +[](OpCall& call) { return space_to_depth(call[0], call.int_attr("block_size"), call.data_format()); }},
  };
  return kOps;
}

}  // namespace weft::tf
