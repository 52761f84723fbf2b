// What the attention ops share. Unless it says otherwise, a tensor is [batch, heads, positions, features].
#pragma once

#include <cstdint>

#include "weft/tensor.h"

namespace weft::onnx {

/// From [batch, positions, heads * features], and back.
Tensor split_heads(const Tensor& x, std::int64_t heads);
Tensor merge_heads(const Tensor& x);
/// `past` may be left out.
Tensor append_to_cache(const Tensor& past, const Tensor& x);

/// Scaled products [batch, heads, queries, keys]. Neighbouring heads of `query` may share one of `key`, which is not
/// repeated for them. A scale of 0 stands for 1 / sqrt(features).
Tensor attention_scores(const Tensor& query, const Tensor& key, float scale);
/// Squeezes the scores into (-cap, cap), unless that is 0.
Tensor soft_capped(const Tensor& scores, float cap);
/// The sums of `value`'s rows with these weights, whose heads may share as above.
Tensor weighted_values(const Tensor& weights, const Tensor& value);

/// int32 0, 1, ... along the axis of the keys, and of the queries.
Tensor key_positions(std::int64_t count);
Tensor query_positions(std::int64_t count);
/// What to add to the scores: 0 where attention is allowed, and minus infinity elsewhere.
Tensor mask_as_bias(const Tensor& allowed);
/// Throws unless `bias` broadcasts to the scores. It may be left out.
Tensor with_bias(const Tensor& scores, const Tensor& bias);

/// The rows of a table of sines or cosines for positions [batch, positions], as [batch, 1, positions, angles].
Tensor angles_at(const Tensor& table, const Tensor& positions);
/// Turns pairs among the first features, one pair for each angle. A pair is two neighbours if `interleaved`, and
/// otherwise has one feature from each half.
Tensor rotate_pairs(const Tensor& x, const Tensor& cos, const Tensor& sin, bool interleaved);

/// `1 / sqrt(mean(x * x) + epsilon)` over `axes`, which stay.
Tensor inverse_rms(const Tensor& x, const Ints& axes, float epsilon);

}  // namespace weft::onnx
