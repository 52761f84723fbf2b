// What TensorFlow's gradients leave in a graph, as in one that computes a saliency map.

#include "graph_model/ops/common.h"
#include "ops/gradient_kernels.h"
#include "weft/ops/creation.h"
#include "weft/ops/image.h"
#include "weft/ops/indexing.h"
#include "weft/ops/logic.h"
#include "weft/ops/math.h"
#include "weft/ops/nn.h"
#include "weft/ops/reduce.h"
#include "weft/ops/segment.h"

namespace weft::tf {
namespace {

Tensor bias_add_grad_op(OpCall& call) {
  const Tensor dy = call.data_format() == DataFormat::ChannelsFirst ? move_axis(call[0], 1, -1) : call[0];
  return sum(reshape(dy, {leading_axes(dy, 1).elements(), dy.dim(-1)}), 0);
}

/// For each of two shapes, the axes of their broadcast along which it is repeated.
Values broadcast_gradient_args_op(OpCall& call) {
  const int rank = broadcast_args(call.shape(0), call.shape(1)).rank();
  if (call.shape(0) == call.shape(1)) return {int_tensor({}), int_tensor({})};
  Values result;
  for (const Shape& shape : {call.shape(0), call.shape(1)}) {
    Ints axes;
    for (int axis = 0; axis < rank; ++axis) {
      if (axis < rank - shape.rank() || shape.dim(axis - rank) == 1) axes.push_back(axis);
    }
    result.emplace_back(int_tensor(axes));
  }
  return result;
}

Values concat_offset_op(OpCall& call) {
  Values offsets;
  Ints offset = Ints::filled(call[1].size(), 0);
  const int axis = Check{}.axis(call.axis(0), static_cast<int>(offset.size()));
  for (int input = 1; input < call.count(); ++input) {
    offsets.emplace_back(int_tensor(offset));
    offset[axis] += call.shape(input).dim(axis);
  }
  return offsets;
}

/// Padding the positions of the elements tells where each gradient goes.
Tensor mirror_pad_grad_op(OpCall& call) {
  const Paddings paddings = call.paddings(1);
  Shape shape = with_rank(call[0], static_cast<int>(paddings.size())).shape();
  for (int axis = 0; axis < shape.rank(); ++axis) shape[axis] -= paddings[axis].first + paddings[axis].second;
  const Tensor positions = reshape(positions_below(shape.elements()), shape);
  const auto mode =
      call.enum_attr<MirrorMode>("mode", {{"REFLECT", MirrorMode::Reflect}, {"SYMMETRIC", MirrorMode::Symmetric}});
  return reshape(unsorted_segment_sum(call[0], mirror_pad(positions, paddings, mode), shape.elements()), shape);
}

Tensor resize_grad_op(OpCall& call) {
  const image::ResizeOptions options = resize_options(call);
  if (call.is("ResizeNearestNeighborGrad")) return image::resize_nearest_neighbor_grad(call[0], call.ints(1), options);
  return image::resize_bilinear_grad(call[0], {call[1].dim(1), call[1].dim(2)}, options);
}

Values batch_norm_grad_op(OpCall& call) {
  const int channel_axis = call.data_format() == DataFormat::ChannelsFirst ? 1 : -1;
  const Tensor dy = move_axis(call[0], channel_axis, -1);
  const Ints others = Ints::sequence(dy.rank() - 1);
  const Tensor spread = rsqrt(call[4] + call.float_attr("epsilon"));
  const Tensor normal = (move_axis(call[1], channel_axis, -1) - call[3]) * spread;
  Tensor dx = dy;
  if (call.bool_attr("is_training")) dx -= mean(dy, others) + normal * mean(dy * normal, others);
  return {move_axis(dx * (call[2] * spread), -1, channel_axis), sum(dy * normal, others), sum(dy, others), zeros({0}),
          zeros({0})};
}

Tensor selu_grad_op(const Tensor& dy, const Tensor& y) {
  return dy * where(y < 0.0F, y + kSeluScaledAlpha, kSeluScale);
}

Tensor masked(const Tensor& dy, const Tensor& mask) { return dy * cast(mask, dy.dtype()); }

/// Where `dy` is 0 the result is 0, even at a pole where `dx` is NaN.
Tensor zero_where_zero(const Tensor& dy, const Tensor& dx) { return where(equal(dy, 0), dy, dx); }

}  // namespace

OpDefs gradient_ops() {
  static constexpr OpDef kOps[] = {
      {"ReluGrad", +[](const Tensor& dy, const Tensor& x) { return masked(dy, x > 0); }},
      {"Relu6Grad", +[](const Tensor& dy, const Tensor& x) { return masked(dy, logical_and(x > 0, x < 6)); }},
      {"SigmoidGrad", +[](const Tensor& y, const Tensor& dy) { return dy * y * (1.0F - y); }},
      {"TanhGrad", +[](const Tensor& y, const Tensor& dy) { return dy * (1.0F - square(y)); }},
      {"SqrtGrad", +[](const Tensor& y, const Tensor& dy) { return zero_where_zero(dy, dy * 0.5F / conj(y)); }},
      {"RsqrtGrad",
       +[](const Tensor& y, const Tensor& dy) { return zero_where_zero(dy, dy * -0.5F * conj(y * square(y))); }},
      {"BroadcastGradientArgs", broadcast_gradient_args_op},

      {"ReciprocalGrad InvGrad",
       +[](const Tensor& y, const Tensor& dy) { return zero_where_zero(dy, -dy * conj(square(y))); }},
      {"EluGrad", +[](const Tensor& dy, const Tensor& y) { return where(y < 0.0F, dy * (y + 1.0F), dy); }},
      {"LeakyReluGrad",
       +[](OpCall& call) { return where(call[1] > 0.0F, call[0], call[0] * call.float_attr("alpha")); }},
      {"SeluGrad", selu_grad_op},
      {"SoftplusGrad", +[](const Tensor& dy, const Tensor& x) { return dy * sigmoid(x); }},
      {"SoftsignGrad", +[](const Tensor& dy, const Tensor& x) { return dy / square(abs(x) + 1.0F); }},
      {"BiasAddGrad", bias_add_grad_op},
      {"ConcatOffset", concat_offset_op},
      {"MirrorPadGrad", mirror_pad_grad_op},
      {"ResizeBilinearGrad ResizeNearestNeighborGrad", resize_grad_op},
      {"FusedBatchNormGrad FusedBatchNormGradV2 FusedBatchNormGradV3", batch_norm_grad_op},
  };
  return kOps;
}

}  // namespace weft::tf
