#include "onnx/op_call.h"
#include "weft/ops/math.h"
#include "weft/ops/nn.h"
#include "weft/ops/reduce.h"
#include "weft/ops/shape.h"

namespace weft::onnx {
namespace {

Ints axes_from_attribute(const OpCall& call) {
  const Ints all = Ints::sequence(call[0].rank());
  return {all.begin() + call.axis_attr("axis", call[0].rank()), all.end()};
}

Tensors layer_normalization_op(OpCall& call) {
  const Ints axes = axes_from_attribute(call);
  const float epsilon = call.float_attr("epsilon");
  Tensors results{layer_norm(call[0], call.optional(2), call[1], axes, epsilon)};
  if (!call.wants(1) && !call.wants(2)) return results;
  const Moments statistics = moments(call[0], axes, true);
  results.push_back(cast(statistics.mean, DType::Float32));
  results.push_back(cast(rsqrt(statistics.variance + epsilon), DType::Float32));
  return results;
}

Tensor rms_normalization_op(OpCall& call) {
  const Tensor mean_square = mean(square(call[0]), axes_from_attribute(call), true);
  return cast(call[0] * rsqrt(mean_square + call.float_attr("epsilon")), call[1].dtype()) * call[1];
}

Tensor group_normalization_op(OpCall& call) {
  const Tensor& x = call[0];
  const std::int64_t groups = call.int_attr("num_groups"), channels = x.dim(1),
                     area = x.shape().drop_first(2).elements();
  if (groups <= 0 || channels % groups != 0) fail("{} channels do not divide into {} groups", channels, groups);
  const Tensor normalized =
      normalize(reshape(x, {x.dim(0), groups, channels / groups * area}), -1, call.float_attr("epsilon"));
  // Opset 18 has a scale and a bias for each group.
  const auto per_channel = [&](const Tensor& values) {
    const Tensor all = call.opset() < 21 ? repeat(reshape(values, {groups}), channels / groups, 0) : values;
    return reshape(all, Shape{channels}.append(Ints::filled(x.rank() - 2, 1)));
  };
  return reshape(normalized, x.shape()) * per_channel(call[1]) + per_channel(call[2]);
}

Tensor lp_normalization_op(OpCall& call) {
  return div_no_nan(call[0], norm(call[0], call.small_attr("p"), call.int_attr("axis"), true));
}

Tensor mean_variance_normalization_op(OpCall& call) {
  const Moments statistics = moments(call[0], call.has_attr("axes") ? call.ints_attr("axes") : Ints{0, 2, 3}, true);
  return (call[0] - statistics.mean) / (sqrt(statistics.variance) + 1e-9);
}

}  // namespace

OpDefs normalization_ops() {
  static constexpr OpDef kOps[] = {
      {"GroupNormalization", {18}, 3, "num_groups! epsilon=1e-5 stash_type=1|", group_normalization_op},
      // ONNX Runtime has written this into graphs of older opsets.
      {"LayerNormalization", {1}, 3, "axis=-1 epsilon=1e-5 stash_type=1|", layer_normalization_op},
      {"LpNormalization", {1}, 1, "axis=-1 p=2|1", lp_normalization_op},
      {"MeanVarianceNormalization", {9}, 1, "axes", mean_variance_normalization_op},
      {"RMSNormalization", {23}, 2, "axis=-1 epsilon=1e-5 stash_type=1|", rms_normalization_op},
  };
  return kOps;
}

}  // namespace weft::onnx
