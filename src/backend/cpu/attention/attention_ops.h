// The vector loops of attention, other than its products.
#pragma once

#include "backend/cpu/gemm/microkernels.h"

namespace weft::cpu {

/// Dense rows with a lane for each query. So a softmax over the keys never sums across lanes.
struct QueryRows {
  float* data;
  Index rows;
  /// A whole number of vectors, and at most `kWidestQueryTile`.
  Index width;
};

inline constexpr Index kWidestQueryTile = 64;

/// A value for each query of a tile.
struct alignas(64) PerQuery {
  float values[kWidestQueryTile];
};

/// A mask for a tile. It is laid out as the scores are or, if `is_shared`, has one value for each key.
struct TileMask {
  const float* data;
  bool is_shared;
};

struct AttentionOps {
  void (*scale)(float* data, Index count, float factor);
  void (*add_mask)(const QueryRows& scores, TileMask mask);
  void (*replace_masked)(const QueryRows& scores, TileMask mask);
  void (*zero_masked)(const QueryRows& scores, TileMask mask);
  void (*limit_keys)(const QueryRows& scores, const std::int32_t* limits, std::int32_t first_key);
  /// The largest element, or NaN if any element is NaN.
  float (*largest)(const float* from, Index stride, Index rows, Index columns);
  void (*raise_maxima)(const QueryRows& scores, PerQuery& maxima);
  /// Turns scores into exp(score - maximum), and adds those to `sums`. First it rescales `sums` and `mixed` (the
  /// weighted values so far) from the `earlier` maxima to the present ones.
  void (*exponentiate)(const QueryRows& scores, const PerQuery& earlier, const PerQuery& maxima, PerQuery& sums,
                       const QueryRows& mixed);
  void (*divide)(const QueryRows& rows, const PerQuery& sums);
  /// Turns the gradient of a softmax's weights into that of its scores, times `scale`.
  void (*softmax_gradient)(const QueryRows& weights, float* gradient, float scale);
  /// Applies a rotary embedding to one row of `2 * half` elements.
  void (*rotate)(const float* x, const float* cos, const float* sin, float* to, Index half);
};

}  // namespace weft::cpu
