#include "onnx/ops/attention.h"

#include <cmath>

#include "onnx/op_call.h"
#include "ops/primitives.h"
#include "weft/ops/attention.h"
#include "weft/ops/indexing.h"
#include "weft/ops/linalg.h"
#include "weft/ops/logic.h"
#include "weft/ops/math.h"
#include "weft/ops/reduce.h"
#include "weft/ops/shape.h"

namespace weft::onnx {
namespace {

/// The heads of `x` that share one of `shared` become more rows of one product.
Tensor grouped_product(const Tensor& x, const Tensor& shared, bool transpose_shared) {
  const std::int64_t groups = of_rank(shared, 4, "the keys and the values").dim(1);
  if (of_rank(x, 4, "the queries").dim(0) != shared.dim(0) || groups == 0 || x.dim(1) % groups != 0) {
    fail("queries of shape {} cannot attend to keys or values of shape {}", x.shape(), shared.shape());
  }
  const Tensor rows = reshape(x, {x.dim(0), groups, x.dim(1) / groups * x.dim(2), x.dim(3)});
  const Tensor product = matmul(rows, shared, false, transpose_shared);
  return reshape(product, x.shape().with(3, product.dim(3)));
}

}  // namespace

Tensor split_heads(const Tensor& x, std::int64_t heads) {
  if (x.rank() != 3 || heads < 1 || x.dim(2) % heads != 0) fail("cannot split {} into {} heads", x.shape(), heads);
  return swap_axes(reshape(x, {x.dim(0), x.dim(1), heads, x.dim(2) / heads}), 1, 2);
}

Tensor merge_heads(const Tensor& x) { return reshape(swap_axes(x, 1, 2), {x.dim(0), x.dim(2), x.dim(1) * x.dim(3)}); }

Tensor append_to_cache(const Tensor& past, const Tensor& x) { return past.defined() ? concat({past, x}, 2) : x; }

Tensor attention_scores(const Tensor& query, const Tensor& key, float scale) {
  const Tensor products = grouped_product(query, key, true);
  return products * (scale != 0 ? scale : 1 / std::sqrt(static_cast<double>(query.dim(3))));
}

Tensor soft_capped(const Tensor& scores, float cap) { return cap > 0 ? tanh(scores / cap) * cap : scores; }

Tensor weighted_values(const Tensor& weights, const Tensor& value) { return grouped_product(weights, value, false); }

Tensor key_positions(std::int64_t count) { return prim::iota(count, 3, 4); }
Tensor query_positions(std::int64_t count) { return prim::iota(count, 2, 4); }

Tensor mask_as_bias(const Tensor& allowed) { return where(allowed, 0.0F, -INFINITY); }

Tensor with_bias(const Tensor& scores, const Tensor& bias) {
  if (!bias.defined()) return scores;
  if (Check{}.broadcast(scores.shape(), bias.shape()) != scores.shape()) {
    fail("a mask or bias of shape {} does not fit scores of shape {}", bias.shape(), scores.shape());
  }
  return scores + bias;
}

Tensor angles_at(const Tensor& table, const Tensor& positions) {
  return expand_dims(gather(of_rank(table, 2, "a table of angles"), of_rank(positions, 2, "the positions")), 1);
}

Tensor rotate_pairs(const Tensor& x, const Tensor& cos, const Tensor& sin, bool interleaved) {
  const std::int64_t pairs = cos.dim(-1);
  const Shape half = x.shape().with(3, pairs);
  if (2 * pairs > x.dim(3) || sin.shape() != cos.shape() || Check{}.broadcast(half, cos.shape()) != half) {
    fail("cannot turn {} by cosines {} and sines {}", x.shape(), cos.shape(), sin.shape());
  }
  const Tensor turning = slice_axis(x, 3, 0, 2 * pairs);
  const auto turn_neighbours = [&] {
    const Tensors parts = unstack(reshape(turning, half.append(2)), 4);
    return reshape(stack({parts[0] * cos - parts[1] * sin, parts[0] * sin + parts[1] * cos}, 4), turning.shape());
  };
  const Tensor joined = interleaved ? turn_neighbours() : rotary_embedding(turning, cos, sin);
  return 2 * pairs == x.dim(3) ? joined : concat({joined, slice_axis(x, 3, 2 * pairs)}, 3);
}

Tensor inverse_rms(const Tensor& x, const Ints& axes, float epsilon) {
  return rsqrt(mean(square(x), axes, true) + epsilon);
}

}  // namespace weft::onnx
