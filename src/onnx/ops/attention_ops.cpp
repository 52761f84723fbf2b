// Attention and rotary embeddings, as the standard has them.
#include <cmath>

#include "onnx/op_call.h"
#include "onnx/ops/attention.h"
#include "ops/index_check.h"
#include "weft/ops/creation.h"
#include "weft/ops/linalg.h"
#include "weft/ops/logic.h"
#include "weft/ops/math.h"
#include "weft/ops/nn.h"
#include "weft/ops/reduce.h"
#include "weft/ops/shape.h"

namespace weft::onnx {
namespace {

struct AttentionInput {
  enum : std::uint8_t { Query, Key, Value, Mask, PastKey, PastValue, KeyLengths };
};

Tensor input_in_heads(const OpCall& c, int input, std::string_view heads) {
  return c[0].rank() == 4 ? of_rank(c[input], 4, "each input") : split_heads(c[input], c.int_attr(heads));
}

/// The sum of all that masks the scores. Undefined if nothing does.
Tensor standard_attention_bias(const OpCall& c, std::int64_t queries, std::int64_t keys) {
  Tensor bias;
  const auto forbid_unless = [&](const Tensor& allowed) {
    bias = bias.defined() ? bias + mask_as_bias(allowed) : mask_as_bias(allowed);
  };
  if (c.has(AttentionInput::Mask)) {
    bias = c[AttentionInput::Mask].dtype() == DType::Bool
               ? mask_as_bias(c[AttentionInput::Mask])
               : cast(c[AttentionInput::Mask], c[AttentionInput::Query].dtype());
    if (bias.rank() > 0 && bias.dim(-1) < keys) {
      Paddings tail(bias.rank());
      tail.back().second = keys - bias.dim(-1);
      bias = pad(bias, tail, scalar(-HUGE_VAL, bias.dtype()));
    }
  }
  Tensor first_query = c.has(AttentionInput::PastKey) ? c[AttentionInput::PastKey].dim(2) : 0;
  if (c.has(AttentionInput::KeyLengths)) {
    if (c.has(AttentionInput::PastKey)) fail("nonpad_kv_seqlen cannot go with a past");
    const Tensor lengths = reshape(in_range({}, c[AttentionInput::KeyLengths], {keys + 1}, 0, "length"), {-1, 1, 1, 1});
    forbid_unless(key_positions(keys) < lengths);
    first_query = lengths - queries;
  }
  const int behind = c.small_attr("left_window_size"),
            ahead = c.bool_attr("is_causal") ? 0 : c.small_attr("right_window_size");
  if (behind < 0 && ahead < 0) return bias;
  const Tensor distance = key_positions(keys) - (query_positions(queries) + first_query);
  if (behind >= 0) forbid_unless(distance >= -behind);
  if (ahead >= 0) forbid_unless(distance <= ahead);
  return bias;
}

Tensors standard_attention_op(OpCall& c) {
  if (c.has(AttentionInput::PastKey) != c.has(AttentionInput::PastValue))
    fail("past_key and past_value must come together");
  const Tensor query = input_in_heads(c, AttentionInput::Query, "q_num_heads");
  const Tensor key =
      append_to_cache(c.optional(AttentionInput::PastKey), input_in_heads(c, AttentionInput::Key, "kv_num_heads"));
  const Tensor value =
      append_to_cache(c.optional(AttentionInput::PastValue), input_in_heads(c, AttentionInput::Value, "kv_num_heads"));
  const bool has_scale = c.has_attr("scale");
  // In this op an explicit scale of 0 is a real factor, whereas `attention_scores` takes 0 for its default.
  const Tensor scores =
      has_scale ? attention_scores(query, key, 1) * c.float_attr("scale") : attention_scores(query, key, 0);
  const Tensor capped = soft_capped(scores, c.float_attr("softcap"));
  const Tensor bias = standard_attention_bias(c, query.dim(2), key.dim(2));

  // A query that may attend to nothing gives zeros. It is left unmasked, so that no NaN reaches a gradient.
  const bool may_mask_all =
      bias.defined() && bias.rank() > 0 &&
      (c.has(AttentionInput::Mask) || c.has(AttentionInput::KeyLengths) || c.int_attr("left_window_size") >= 0);
  const Tensor is_all_masked = may_mask_all ? max(bias, -1, true) == -INFINITY : Tensor();
  const auto zero_if_all_masked = [&](const Tensor& x) { return may_mask_all ? where(is_all_masked, 0.0F, x) : x; };
  const Tensor weights = softmax(with_bias(capped, zero_if_all_masked(bias)));
  const Tensor mixed = zero_if_all_masked(weighted_values(weights, value));

  Tensors results{c[AttentionInput::Query].rank() == 4 ? mixed : merge_heads(mixed), key, value};
  if (c.wants(3)) {
    const Tensors stages{scores, capped, with_bias(capped, bias), zero_if_all_masked(weights)};
    results.push_back(stages[c.axis_attr("qk_matmul_output_mode", 4)]);
  }
  return results;
}

Tensor flex_attention_op(OpCall& c) {
  const auto modified = [&](std::string_view graph, const Tensor& x) {
    if (!c.has_attr(graph)) return x;
    const Values results = c.call(c.graph_attr(graph), {x});
    if (results.size() != 1 || !results[0].tensor.defined() || results[0].tensor.shape() != x.shape()) {
      fail("{} must give one tensor of shape {}", graph, x.shape());
    }
    return results[0].tensor;
  };
  Tensor scores =
      c.has_attr("scale") ? attention_scores(c[0], c[1], 1) * c.float_attr("scale") : attention_scores(c[0], c[1], 0);
  if (c.has_attr("softmax_precision")) scores = cast_to(scores, c.type_attr("softmax_precision"));
  return weighted_values(cast(modified("prob_mod", softmax(modified("score_mod", scores))), c[2].dtype()), c[2]);
}

/// A state [batch, heads, key features, value features] takes in one position after another.
Tensors linear_attention_op(OpCall& c) {
  enum : std::uint8_t { QueryInput, KeyInput, ValueInput, PastState, Decay, Beta };
  const std::string_view rule = c.string_attr("update_rule");
  if (c.has(Decay) != rule.starts_with("gated") || c.has(Beta) != rule.ends_with("delta")) {
    fail("the inputs decay and beta do not suit the rule '{}'", rule);
  }
  const std::int64_t heads = c.int_attr("kv_num_heads");
  const Tensor query = split_heads(c[QueryInput], c.int_attr("q_num_heads")), key = split_heads(c[KeyInput], heads),
               value = split_heads(c[ValueInput], heads);
  const Tensor decay = c.has(Decay) ? exp(split_heads(c[Decay], heads)) : Tensor();
  const Tensor beta = c.has(Beta) ? split_heads(c[Beta], c[Beta].dim(-1)) : Tensor();
  for (const Tensor& each : {key, value, decay, beta}) {
    if (each.defined() && each.dim(2) != query.dim(2))
      fail("the inputs have {} and {} positions", query.dim(2), each.dim(2));
  }
  const Shape state_shape = key.shape().with(2, key.dim(3)).with(3, value.dim(3));
  Tensor state = c.has(PastState) ? ensure_shape(c[PastState], state_shape) : zeros(state_shape, key.dtype());
  Tensors rows{zeros(query.shape().with(2, 0).with(3, value.dim(3)), key.dtype())};
  for (std::int64_t position = 0; position < query.dim(2) && query.size() > 0; ++position) {
    const auto now = [&](const Tensor& x) { return slice_axis(x, 2, position, 1); };
    if (decay.defined()) state *= swap_axes(now(decay), 2, 3);
    const Tensor written = beta.defined() ? now(beta) * (now(value) - matmul(now(key), state)) : now(value);
    state += swap_axes(now(key), 2, 3) * written;
    rows.push_back(weighted_values(now(query), state));
  }
  const float scale = c.float_attr("scale");
  const Tensor mixed = reshape(concat(rows, 2), query.shape().with(3, value.dim(3)));
  return {merge_heads(mixed * (scale != 0 ? scale : 1 / std::sqrt(static_cast<double>(key.dim(3))))), state};
}

Tensor standard_rotary_op(OpCall& c) {
  const Tensor x = input_in_heads(c, 0, "num_heads");
  const std::int64_t turned = c.int_attr("rotary_embedding_dim") != 0 ? c.int_attr("rotary_embedding_dim") : x.dim(3);
  const auto angles = [&](int input) {
    if (c[input].dim(-1) * 2 != turned)
      fail("{} features cannot be turned by angles of shape {}", turned, c[input].shape());
    return c.has(3) ? angles_at(c[input], c[3]) : expand_dims(of_rank(c[input], 3, "the angles"), 1);
  };
  const Tensor result = rotate_pairs(x, angles(1), angles(2), c.bool_attr("interleaved"));
  return c[0].rank() == 4 ? result : merge_heads(result);
}

constexpr OpDef kStandardAttentionOps[] = {
    // The softmax is in float32 or wider, whatever `softmax_precision` allows.
    {"Attention",
     {23},
     7,
     "is_causal q_num_heads kv_num_heads scale softcap=0 softmax_precision:type qk_matmul_output_mode=0|1|2|3 "
     "left_window_size=-1 right_window_size=-1",
     standard_attention_op},
    {"ai.onnx.preview.FlexAttention", {1, 1}, 3, "scale score_mod prob_mod softmax_precision:type", flex_attention_op},
    {"LinearAttention",
     {27},
     6,
     "q_num_heads! kv_num_heads! scale=0 chunk_size update_rule=gated_delta|linear|gated|delta",
     linear_attention_op},
    {"RotaryEmbedding", {23}, 4, "interleaved num_heads rotary_embedding_dim=0", standard_rotary_op},
};

}  // namespace

OpDefs attention_ops() { return kStandardAttentionOps; }

}  // namespace weft::onnx
