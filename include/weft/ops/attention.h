// Attention and rotary embeddings. A tensor is [batch..., heads, positions, features].
#pragma once

#include <optional>

#include "weft/tensor.h"

namespace weft {

struct AttentionOptions {
  /// Broadcasts to [batch..., heads, queries, keys]. A bool mask says which keys a query may see, and a float one is
  /// added to the scores. A query that sees no key gives NaN.
  Tensor mask = {};
  /// The last query sees all keys, the one before all but the last, and so on. So the keys may start with a KV cache.
  bool causal = false;
  /// 1 / sqrt(features) if left out.
  std::optional<float> scale = {};
};

/// `softmax(query * key' * scale + mask) * value`. The keys and values may have fewer heads than the queries
/// (grouped-query attention). On the CPU, a plan stores no scores, for this or for its gradient.
Tensor attention(const Tensor& query, const Tensor& key, const Tensor& value, const AttentionOptions& options = {});

/// RoPE: rotates each pair of features i and i + features / 2 by an angle. `cos` and `sin` broadcast to the shape of
/// `x` with half its features.
Tensor rotary_embedding(const Tensor& x, const Tensor& cos, const Tensor& sin);

}  // namespace weft
