// The scores of a few queries, a block of keys at a time: what attention and its gradient share.
#pragma once

#include "backend/cpu/attention/attention_ops.h"
#include "backend/cpu/gemm/algorithm.h"

namespace weft::cpu {

/// The scores of this many keys stay in the L1 cache, beside the queries and their results. Most tile heights divide
/// it.
inline constexpr Index kKeyBlock = 96;

/// The matrices of one position along the batch axes.
struct AttentionHead {
  StridedRows query, key, value;
  /// A mask of kind `MaskKind::Limit` holds int32 values, despite the pointer's type.
  StridedRows masks[AttentionAttrs::kMostMasks];
};

struct AttentionShape {
  /// `batch` is without the axis of the queries.
  AttentionShape(const KernelSpec& spec, Shape batch);

  /// The offset of a head in an array with these strides.
  Index offset_of(const Ints& strides, Index head) const;
  StridedRows operand(const KernelCall& call, std::size_t index, Index head) const;
  AttentionHead head(const KernelCall& call, Index head) const;

  Span queries_of(Index tile) const { return Span::part(queries, tiles, tile, lanes); }
  /// The multiply-adds of a head's two products.
  double work() const { return static_cast<double>(queries * keys) * static_cast<double>(depth + features); }

  AttentionAttrs attrs;
  std::vector<plan::Load> views;
  Shape batch;
  Index queries, keys, depth, features;
  Index lanes;
  Index tiles;
  /// The queries in the widest tile, rounded up to whole vectors.
  Index width;
};

/// out = rows * right, or that added to it. The right operand is read where it lies.
void multiply_in_place(const Rows& rows, StridedRows right, Index columns, float* out, Index out_stride,
                       bool accumulate);

class ScoreTile {
 public:
  static Index scratch_floats(const AttentionShape& shape) { return (shape.depth + kKeyBlock) * shape.width; }

  ScoreTile(const AttentionShape& shape, const AttentionHead& head, float* scratch);

  void start(Span queries);
  Index width() const { return width_; }

  /// Lays the tile's rows of a matrix out with a lane for each query.
  void gather(StridedRows matrix, Index columns, float* to) const;
  /// The inverse of `gather`.
  void scatter(const float* from, Index columns, float* matrix, Index stride) const;

  /// Whether the masks make the weights of these keys exactly zero, given the maxima of the scores so far.
  bool can_skip(Span keys, const PerQuery& maxima);
  /// Computes and masks the scores of at most `kKeyBlock` keys.
  QueryRows score(Span keys, float* to) const;
  /// Zeroes the gradient of the scores that a mask replaces.
  void zero_replaced(Span keys, float* gradient) const;

 private:
  TileMask mask_of(int index, Span keys) const;
  /// The most that a masked score can be, if the plain one is at most `bound`. Looks at the masks of these queries.
  float masked_bound(float bound, Span queries, Span keys) const;
  float score_bound();

  const AttentionShape& shape_;
  const AttentionHead& head_;
  const GemmKernels& gemm_;
  const AttentionOps& ops_;
  float* const scaled_queries_;
  float* const mask_scratch_;
  Span queries_ = {};
  Index width_ = 0;
  /// Both are computed on first use, and are negative until then.
  float largest_key_ = -1;
  float score_bound_ = -1;
};

}  // namespace weft::cpu
