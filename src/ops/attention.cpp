// These ops record plain primitives, in the patterns that the rewrites fuse into Attention and Rotate.
#include "weft/ops/attention.h"

#include <cmath>

#include "ops/arguments.h"
#include "ops/primitives.h"
#include "weft/ops/linalg.h"
#include "weft/ops/logic.h"
#include "weft/ops/math.h"
#include "weft/ops/nn.h"
#include "weft/ops/shape.h"

namespace weft {

Tensor attention(const Tensor& query, const Tensor& key, const Tensor& value, const AttentionOptions& options) {
  const Check check{"attention"};
  require_min_rank(check, "query", query, 3);
  check(key.rank() == query.rank() && key.shape().drop_last(3) == query.shape().drop_last(3) &&
            key.dim(-1) == query.dim(-1) && key.dim(-3) > 0 && query.dim(-3) % key.dim(-3) == 0,
        "queries of shape {} cannot attend to keys of shape {}", query.shape(), key.shape());
  check(value.rank() == key.rank() && value.shape().drop_last(1) == key.shape().drop_last(1),
        "the values {} do not go with the keys {}", value.shape(), key.shape());
  const std::int64_t queries = query.dim(-2), keys = key.dim(-2);
  check(!options.causal || queries <= keys, "{} causal queries need as many keys, and there are {}", queries, keys);

  // The heads that share their keys get an axis of their own, along which those broadcast.
  const Shape groups = key.shape().drop_last(2).append(query.dim(-3) / key.dim(-3));
  const auto in_groups = [&](const Tensor& x) { return reshape(x, groups.append({queries, x.dim(-1)})); };
  const auto in_heads = [&](const Tensor& x) { return reshape(x, query.shape().with(-1, x.dim(-1))); };
  const auto shared = [&](const Tensor& x) { return expand_dims(as_float(check, x), -3); };
  const double scale =
      options.scale.value_or(1 / std::sqrt(static_cast<double>(std::max<std::int64_t>(query.dim(-1), 1))));
  Tensor scores = in_heads(matmul(in_groups(as_float(check, query)), shared(key), false, true)) * scale;
  if (const Tensor& mask = options.mask; mask.defined()) {
    check(check.broadcast(mask.shape(), scores.shape()) == scores.shape(),
          "the mask {} does not fit scores of shape {}", mask.shape(), scores.shape());
    check(mask.dtype() == DType::Bool || is_floating(mask.dtype()), "the mask must be bool or float, got {}",
          mask.dtype());
    scores = mask.dtype() == DType::Bool ? where(mask, scores, -INFINITY) : scores + mask;
  }
  if (options.causal && queries > 1) {
    scores += cast(where(prim::iota(keys) < prim::iota(queries, 0, 2) + (keys - queries + 1), 0.0F, -INFINITY),
                   scores.dtype());
  }
  return in_heads(matmul(in_groups(softmax(scores)), shared(value)));
}

Tensor rotary_embedding(const Tensor& x, const Tensor& cos, const Tensor& sin) {
  const Check check{"rotary_embedding"};
  require_min_rank(check, "x", x, 1);
  const std::int64_t pairs = x.dim(-1) / 2;
  const Shape half = x.shape().with(-1, pairs);
  check(x.dim(-1) % 2 == 0 && cos.rank() > 0 && cos.dim(-1) == pairs && sin.shape() == cos.shape() &&
            check.broadcast(half, cos.shape()) == half,
        "cannot turn {} by cosines {} and sines {}", x.shape(), cos.shape(), sin.shape());
  const Tensor crossed = concat({-slice_axis(x, -1, pairs), slice_axis(x, -1, 0, pairs)}, -1);
  return x * concat({cos, cos}, -1) + crossed * concat({sin, sin}, -1);
}

}  // namespace weft
