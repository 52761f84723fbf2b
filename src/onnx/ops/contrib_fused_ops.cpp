// What ONNX Runtime's optimisers make of layer norms, activations and products. Plans fuse the pieces again.
#include "onnx/op_call.h"
#include "onnx/ops/attention.h"
#include "weft/ops/creation.h"
#include "weft/ops/indexing.h"
#include "weft/ops/linalg.h"
#include "weft/ops/logic.h"
#include "weft/ops/math.h"
#include "weft/ops/nn.h"
#include "weft/ops/reduce.h"
#include "weft/ops/shape.h"

namespace weft::onnx {
namespace {

Tensor plus_optional(const Tensor& x, const Tensor& bias) { return bias.defined() ? x + bias : x; }

Tensors simplified_layer_norm_op(OpCall& c) {
  Ints axes;
  for (int axis = c.axis_attr("axis", c[0].rank()); axis < c[0].rank(); ++axis) axes.push_back(axis);
  const Tensor factor = inverse_rms(c[0], axes, c.float_attr("epsilon"));
  return {c[0] * factor * c[1], factor};
}

Tensors skip_layer_norm_op(OpCall& c) {
  enum : std::uint8_t { Input, Skip, Gamma, Beta, Bias };
  const float epsilon = c.float_attr("epsilon");
  const Tensor x = plus_optional(c[Input] + c[Skip], c.optional(Bias));
  Tensors results{layer_norm(x, c.optional(Beta), c[Gamma], -1, epsilon), {}, {}, x};
  if (c.wants(1) || c.wants(2)) {
    const auto [average, variance] = moments(x, -1, true);
    results[1] = average;
    results[2] = rsqrt(variance + epsilon);
  }
  return results;
}

Tensors skip_simplified_layer_norm_op(OpCall& c) {
  enum : std::uint8_t { Input, Skip, Gamma, Bias };
  const Tensor x = plus_optional(c[Input] + c[Skip], c.optional(Bias)),
               factor = inverse_rms(x, -1, c.float_attr("epsilon"));
  return {x * factor * c[Gamma], c.wants(1) ? zeros_like(factor) : Tensor(), factor, x};
}

Tensors embed_layer_norm_op(OpCall& c) {
  enum : std::uint8_t { InputIds, SegmentIds, WordTable, PositionTable, SegmentTable, Gamma, Beta, Mask, PositionIds };
  const Tensor& ids = of_rank(c[InputIds], 2, "input_ids");
  Tensor x = gather(c[WordTable], ids) + (c.has(PositionIds) ? gather(c[PositionTable], c[PositionIds])
                                                             : slice_axis(c[PositionTable], 0, 0, ids.dim(1)));
  if (c.has(SegmentIds)) x += gather(c[SegmentTable], c[SegmentIds]);
  const Tensor lengths = c.has(Mask) ? sum(c[Mask] == 1, 1) : zeros({ids.dim(0)}, DType::Int32);
  return {layer_norm(x, c[Beta], c[Gamma], -1, c.float_attr("epsilon")), lengths, x};
}

Tensor bias_gelu_op(OpCall& c) { return gelu(plus_optional(c[0], c.optional(1))); }
Tensor fast_gelu_op(OpCall& c) { return gelu(plus_optional(c[0], c.optional(1)), true); }
Tensor quick_gelu_op(OpCall& c) { return c[0] * sigmoid(c[0] * c.float_attr("alpha")); }

Tensor fused_matmul_op(OpCall& c) {
  const auto operand = [&](int input, std::string_view transposed, std::string_view rows_first) {
    if (c[input].rank() == 1) return expand_dims(c[input], input);
    const Tensor x = c.bool_attr(rows_first) ? move_axis(c[input], 0, -2) : c[input];
    return c.bool_attr(transposed) ? swap_axes(x, -1, -2) : x;
  };
  Tensor product =
      matmul(operand(0, "transA", "transBatchA"), operand(1, "transB", "transBatchB")) * c.float_attr("alpha");
  if (c[0].rank() == 1) product = squeeze(product, -2);
  return c[1].rank() == 1 ? squeeze(product, -1) : product;
}

Tensor fused_gemm_op(OpCall& c) {
  Tensor x = matmul(of_rank(c[0], 2, "A"), of_rank(c[1], 2, "B"), c.bool_attr("transA"), c.bool_attr("transB")) *
             c.float_attr("alpha");
  if (c.has(2) && c.float_attr("beta") != 0) x += broadcast_to(c[2] * c.float_attr("beta"), x.shape());
  const std::string_view activation = c.string_attr("activation");
  if (activation == "LeakyRelu") return leaky_relu(x, c.float_attr("activation_alpha"));
  if (activation == "HardSigmoid")
    return hard_sigmoid(x, c.float_attr("activation_alpha"), c.float_attr("activation_beta"));
  return activation == "Relu" ? relu(x) : activation == "Tanh" ? tanh(x) : sigmoid(x);
}

constexpr OpDef kContribFusedOps[] = {
    // ONNX Runtime has this one in the standard domain.
    {"SimplifiedLayerNormalization", {1}, 2, "axis=-1 epsilon=1e-5 stash_type", simplified_layer_norm_op},
    {"com.microsoft.SkipLayerNormalization", {1}, 5, "epsilon=1e-12", skip_layer_norm_op},
    {"com.microsoft.SkipSimplifiedLayerNormalization", {1}, 4, "epsilon=1e-12", skip_simplified_layer_norm_op},
    {"com.microsoft.EmbedLayerNormalization", {1}, 9, "epsilon=1e-12 mask_index_type=1|0", embed_layer_norm_op},
    {"com.microsoft.Gelu", {1}, 1, "", bias_gelu_op},
    {"com.microsoft.BiasGelu", {1}, 2, "", bias_gelu_op},
    {"com.microsoft.FastGelu", {1}, 2, "", fast_gelu_op},
    {"com.microsoft.QuickGelu", {1}, 1, "alpha=1.702", quick_gelu_op},
    {"com.microsoft.FusedMatMul com.microsoft.TransposeMatMul",
     {1},
     2,
     "alpha=1 transA transB transBatchA transBatchB",
     fused_matmul_op},
    {"com.microsoft.FusedGemm",
     {1},
     3,
     "alpha=1 beta=1 transA transB activation!Relu|Tanh|Sigmoid|LeakyRelu|HardSigmoid activation_alpha activation_beta",
     fused_gemm_op},
};

}  // namespace

OpDefs contrib_fused_ops() { return kContribFusedOps; }

}  // namespace weft::onnx
