// ONNX Runtime's own attention ops, with the behaviour of its CPU kernels.
#include "onnx/op_call.h"
#include "onnx/ops/attention.h"
#include "onnx/ops/quantization.h"
#include "ops/index_check.h"
#include "ops/primitives.h"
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

/// [batch, count]: the positions from each of `first` on.
Tensor positions_from(const Tensor& first, std::int64_t count) {
  return reshape(first, {-1, 1}) + prim::iota(count, 1, 2);
}

Tensor contrib_rotary_op(OpCall& c) {
  enum : std::uint8_t { Input, PositionIds, Cosines, Sines };
  const std::int64_t pairs = of_rank(c[Cosines], 2, "cos_cache").dim(1), turned = c.int_attr("rotary_embedding_dim");
  const bool has_heads = c[Input].rank() == 4;
  // With all features turned, the table tells the size of a head.
  const Tensor x = has_heads ? c[Input]
                             : split_heads(c[Input], turned != 0 || pairs == 0 ? c.int_attr("num_heads")
                                                                               : c[Input].dim(-1) / (2 * pairs));
  if (2 * pairs != (turned != 0 ? turned : x.dim(3)))
    fail("cos_cache {} does not fit heads of shape {}", c[Cosines].shape(), x.shape());
  const Tensor positions =
      c[PositionIds].rank() == 2 ? c[PositionIds] : positions_from(c.scalar(PositionIds), x.dim(2));
  const Tensor result =
      rotate_pairs(x, angles_at(c[Cosines], positions), angles_at(c[Sines], positions), c.bool_attr("interleaved"));
  return has_heads ? result : merge_heads(result);
}

/// Where keys are not padding. A vector has each sequence's end, and may go on with each one's start.
Tensor unpadded_keys(const Tensor& mask, const Shape& scores) {
  const std::int64_t batch = scores[0];
  if (mask.rank() == 2) return reshape(mask > 0, {mask.dim(0), 1, 1, mask.dim(1)});
  if (mask.rank() == 3) return expand_dims(mask > 0, 1);
  if (mask.shape() != Shape{batch} && mask.shape() != Shape{2 * batch})
    fail("a mask of shape {} is not supported", mask.shape());
  const auto bounds = [&](std::int64_t first) { return reshape(slice_axis(mask, 0, first, batch), {batch, 1, 1, 1}); };
  const Tensor before_end = key_positions(scores[3]) < bounds(0);
  return mask.size() == batch ? before_end : logical_and(before_end, key_positions(scores[3]) >= bounds(batch));
}

struct ProjectedAttention {
  Tensor query;
  /// With the past.
  Tensor key;
  Tensor value;
  std::int64_t past_length;
  Tensor mask;
  Tensor bias;
};

/// Gives the output, and the scores before their softmax.
std::pair<Tensor, Tensor> attend_with_padding(const OpCall& c, const ProjectedAttention& in) {
  Tensor scores = with_bias(attention_scores(in.query, in.key, c.float_attr("scale")), in.bias);
  // Padding gets a finite penalty, so a sequence that is all padding attends to all of it.
  if (in.mask.defined())
    scores = with_bias(scores, where(unpadded_keys(in.mask, scores.shape()), 0.0F, c.float_attr("mask_filter_value")));
  if (c.bool_attr("unidirectional") && scores.dim(2) > 1) {
    scores += mask_as_bias(key_positions(scores.dim(3)) <= query_positions(scores.dim(2)) + in.past_length);
  }
  return {merge_heads(weighted_values(softmax(scores), in.value)), scores};
}

Tensors multi_head_attention_op(OpCall& c) {
  enum : std::uint8_t {
    QueryInput,
    KeyInput,
    ValueInput,
    Bias,
    PaddingMask,
    AttentionBias,
    PastKey,
    PastValue,
    PastLength,
    CacheIndirection
  };
  if (c.has(PastLength) || c.has(CacheIndirection))
    fail("past_sequence_length and cache_indirection are not supported");
  if (c.has(PastKey) != c.has(PastValue)) fail("past_key and past_value must come together");
  if (!c.has(ValueInput)) fail("packed keys and values are not supported");
  const std::int64_t heads = c.int_attr("num_heads"), width = of_rank(c[QueryInput], 3, "the query").dim(2);
  const auto projected = [&](int input) {
    // Keys and values that come in heads are an encoder's, from an earlier call, and have their bias.
    if (c[input].rank() == 4) return c[input];
    return split_heads(c.has(Bias) ? c[input] + slice_axis(c[Bias], 0, input * width, c[input].dim(-1)) : c[input],
                       heads);
  };
  const Tensor key = append_to_cache(c.optional(PastKey), projected(KeyInput)),
               value = append_to_cache(c.optional(PastValue), projected(ValueInput));
  const auto [output, scores] =
      attend_with_padding(c, {projected(QueryInput), key, value, c.has(PastKey) ? c[PastKey].dim(2) : 0,
                              c.optional(PaddingMask), c.optional(AttentionBias)});
  return {output, key, value, scores};
}

/// `joined` has the queries, keys and values side by side. Both caches are one tensor.
Tensors attend_to_joined(const OpCall& c, const Tensor& joined, const Tensor& mask, const Tensor& past,
                         const Tensor& bias) {
  const Tensors parts =
      c.has_attr("qkv_hidden_sizes") ? split_sizes(joined, c.ints_attr("qkv_hidden_sizes"), -1) : split(joined, 3, -1);
  if (parts.size() != 3) fail("qkv_hidden_sizes must have 3 entries, and has {}", parts.size());
  if (past.defined() && of_rank(past, 5, "the past").dim(0) != 2)
    fail("the past must hold keys and values, and has shape {}", past.shape());
  const Tensors caches = past.defined() ? unstack(past) : Tensors(2);
  const std::int64_t heads = c.int_attr("num_heads");
  const Tensor key = append_to_cache(caches[0], split_heads(parts[1], heads));
  const Tensor value = append_to_cache(caches[1], split_heads(parts[2], heads));
  const Tensor output =
      attend_with_padding(c, {split_heads(parts[0], heads), key, value, past.defined() ? past.dim(3) : 0, mask, bias})
          .first;
  return {output, c.wants(1) ? stack({key, value}) : Tensor()};
}

Tensors contrib_attention_op(OpCall& c) {
  enum : std::uint8_t { Input, Weights, Bias, Mask, Past, AttentionBias };
  const Tensor joined = matmul(c[Input], c[Weights]);
  return attend_to_joined(c, c.has(Bias) ? joined + c[Bias] : joined, c.optional(Mask), c.optional(Past),
                          c.optional(AttentionBias));
}

Tensors quantized_attention_op(OpCall& c) {
  enum : std::uint8_t { Input, Weights, Bias, InputScale, WeightScale, Mask, InputZero, WeightZero, Past };
  const Tensor sums =
      cast(matmul_of_codes(c[Input], c[Weights], c.optional(InputZero), c.optional(WeightZero)), DType::Float32);
  return attend_to_joined(c, sums * (c.scalar(InputScale) * c[WeightScale]) + c[Bias], c.optional(Mask),
                          c.optional(Past), {});
}

/// The inputs of GroupQueryAttention after the query, the key and the value.
enum GroupQueryInput : std::uint8_t {
  kPastKey = 3,
  kPastValue,
  kLastPositions,
  kTotalLength,
  kCosines,
  kSines,
  kPositionIds,
  kScoreBias,
  kHeadSinks,
  kKeyScale,
  kValueScale,
  kQueryNorm,
  kKeyNorm,
};

/// Where a call's new keys and values go in the KV cache. The cache may be longer than what it holds, and each sequence
/// has its own end.
class GroupQueryCache {
 public:
  GroupQueryCache(const OpCall& c, std::int64_t batch, std::int64_t count) : count_(count) {
    const std::int64_t total = c.integer(kTotalLength),
                       past = c.has(kPastKey) ? of_rank(c[kPastKey], 4, "past_key").dim(2) : 0;
    if (total < count || total > past + count)
      fail("{} past and {} new positions cannot make {} in all", past, count, total);
    length_ = std::max(total, past);
    is_prompt_ = total == count;
    const Tensor last = reshape(c[kLastPositions], {batch, 1, 1, 1});
    ends = in_range({}, last, {total}, is_prompt_ ? 0 : count - 1, "seqlens_k") + 1;
    appends_ = total == past + count && (is_prompt_ || batch == 1);
    // Appending in place fixes the write position from the shapes alone, so the lengths that the caller gives are
    // checked against it.
    if (appends_ && !is_prompt_)
      ends = runner::checked(ends, ends == total, "a single sequence that is padded after its prompt is not supported");
    starts = is_prompt_ ? zeros({batch, 1, 1, 1}, DType::Int32) : ends - count;
  }

  bool is_prompt() const { return is_prompt_; }

  Tensor with(const Tensor& past, const Tensor& x) const {
    if (appends_) return append_to_cache(past, x);
    const Tensor offsets = query_positions(length_) - starts;
    const Tensor fresh = take_along_axis(x, clip_by_value(offsets, 0, static_cast<double>(count_ - 1)), 2);
    const Tensor old = pad(past, {{0, 0}, {0, 0}, {0, length_ - past.dim(2)}, {0, 0}});
    return where(offsets < 0, old, where(offsets < count_, fresh, 0.0F));
  }

  /// int32 [batch, 1, 1, 1]: each sequence's first new position, and its length.
  Tensor starts;
  Tensor ends;

 private:
  std::int64_t count_;
  std::int64_t length_;
  bool is_prompt_;
  bool appends_;
};

/// The query, the key and the value, in heads.
Tensors group_query_operands(const OpCall& c) {
  const std::int64_t heads = c.small_attr("num_heads"), shared = c.small_attr("kv_num_heads");
  Tensors parts = c.has(1) ? Tensors{split_heads(c[0], heads), split_heads(c[1], shared), split_heads(c[2], shared)}
                           : split_sizes(split_heads(c[0], heads + 2 * shared), {heads, shared, shared}, 1);
  if (parts[1].dim(2) != parts[0].dim(2))
    fail("there are {} new keys for {} queries", parts[1].dim(2), parts[0].dim(2));
  for (const int i : {0, 1}) {
    if (c.has(kQueryNorm + i))
      parts[i] = parts[i] * inverse_rms(parts[i], -1, c.float_attr("qk_norm_epsilon")) * c[kQueryNorm + i];
  }
  return parts;
}

Tensor group_query_mask(const OpCall& c, const GroupQueryCache& cache, const Shape& scores) {
  const Tensor keys = key_positions(scores[3]);
  if (!c.bool_attr("causal")) return mask_as_bias(keys < cache.ends);
  // A query that is padding sees what the last true one does.
  const Tensor ends = minimum(query_positions(scores[2]) + cache.starts + 1, cache.ends);
  const int window = c.small_attr("local_window_size");
  return mask_as_bias(window < 0 ? keys < ends : logical_and(keys < ends, keys >= ends - window));
}

Tensors group_query_attention_op(OpCall& c) {
  if (c.has(kKeyScale) || c.has(kValueScale)) fail("quantized caches are not supported");
  if (c.has(kPastKey) != c.has(kPastValue)) fail("past_key and past_value must come together");
  if (const int window = c.small_attr("local_window_size"); window == 0 || (window > 0 && !c.bool_attr("causal"))) {
    fail("local_window_size must be -1, or positive in a causal attention, and is {}", window);
  }
  Tensors parts = group_query_operands(c);
  const std::int64_t count = parts[0].dim(2);
  const GroupQueryCache cache(c, parts[0].dim(0), count);
  if (c.bool_attr("do_rotary")) {
    Tensor positions = c.has(kPositionIds) ? c[kPositionIds] : positions_from(cache.starts, count);
    // Of a prompt's ids, the op is defined to read only the first.
    if (c.has(kPositionIds) && cache.is_prompt())
      positions = positions_from(slice_axis(flatten(positions), 0, 0, 1), count);
    const Tensor cos = angles_at(c[kCosines], positions), sin = angles_at(c[kSines], positions);
    for (const int i : {0, 1}) parts[i] = rotate_pairs(parts[i], cos, sin, c.bool_attr("rotary_interleaved"));
  }
  const Tensor key = cache.with(c.optional(kPastKey), parts[1]), value = cache.with(c.optional(kPastValue), parts[2]);
  Tensor scores = soft_capped(attention_scores(parts[0], key, c.float_attr("scale")), c.float_attr("softcap"));
  const std::int64_t keys = scores.dim(3);
  if (c.has(kScoreBias)) {
    const Tensor& bias = of_rank(c[kScoreBias], 4, "attention_bias");
    if (bias.dim(3) < c.integer(kTotalLength) || bias.dim(3) > keys)
      fail("attention_bias {} does not fit scores {}", bias.shape(), scores.shape());
    scores = with_bias(scores, pad(bias, {{0, 0}, {0, 0}, {0, 0}, {0, keys - bias.dim(3)}}));
  }
  scores += group_query_mask(c, cache, scores.shape());
  // A sink is one more score, whose share of the attention goes nowhere.
  const bool has_sinks = c.has(kHeadSinks) || c.int_attr("smooth_softmax") == 1;
  if (has_sinks) {
    const Tensor sinks = c.has(kHeadSinks) ? reshape(c[kHeadSinks], {scores.dim(1), 1, 1}) : Tensor(0.0F);
    scores = concat({scores, broadcast_to(sinks, scores.shape().with(3, 1))}, 3);
  }
  return {merge_heads(weighted_values(slice_axis(softmax(scores), 3, 0, keys), value)), key, value};
}

constexpr OpDef kContribAttentionOps[] = {
    {"com.microsoft.RotaryEmbedding",
     {1},
     4,
     "interleaved num_heads=0 rotary_embedding_dim=0 scale=1| is_packed_batching=0|",
     contrib_rotary_op},
    {"com.microsoft.MultiHeadAttention",
     {1},
     10,
     "num_heads! scale=0 mask_filter_value=-10000 unidirectional",
     multi_head_attention_op},
    {"com.microsoft.Attention",
     {1},
     6,
     "num_heads! scale=0 mask_filter_value=-10000 unidirectional qkv_hidden_sizes do_rotary=0| rotary_embedding_dim "
     "past_present_share_buffer=0|",
     contrib_attention_op},
    {"com.microsoft.QAttention",
     {1},
     9,
     "num_heads! scale=0 mask_filter_value=-10000 unidirectional do_rotary=0| past_present_share_buffer=0|",
     quantized_attention_op},
    {"com.microsoft.GroupQueryAttention",
     {1},
     kKeyNorm + 1,
     "num_heads! kv_num_heads! scale=0 softcap=0 causal=1 local_window_size=-1 do_rotary rotary_interleaved "
     "smooth_softmax=0 "
     "qk_norm_epsilon=1e-6 qk_output=0| sliding_window_cache=0| k_quant_type=NONE| v_quant_type=NONE| "
     "kv_cache_bit_width",
     group_query_attention_op},
};

}  // namespace

OpDefs contrib_attention_ops() { return kContribAttentionOps; }

}  // namespace weft::onnx
