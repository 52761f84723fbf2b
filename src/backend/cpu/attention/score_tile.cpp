#include "backend/cpu/attention/score_tile.h"

#include <bit>
#include <cmath>

#include "backend/cpu/simd/simd_target.h"

namespace weft::cpu {
namespace {

std::int32_t key_limit(StridedRows limits, Index query) {
  return reinterpret_cast<const std::int32_t*>(limits.data)[query * limits.stride];
}

}  // namespace

AttentionShape::AttentionShape(const KernelSpec& spec, Shape batch_axes)
    : attrs(spec.anchor().as<AttentionAttrs>()),
      views(spec.step.views),
      batch(std::move(batch_axes)),
      queries(spec.operand(0).shape.dim(-2)),
      keys(spec.operand(1).shape.dim(-2)),
      depth(spec.operand(0).shape.back()),
      features(spec.operand(2).shape.back()),
      lanes(simd_table<GemmKernels>().lanes),
      tiles(ceil_div(queries, lanes * simd_table<GemmKernels>().panel_vectors)),
      width(round_up(Span::largest(queries, tiles, lanes), lanes)) {}

Index AttentionShape::offset_of(const Ints& strides, Index head) const {
  Index offset = 0;
  for (int axis = batch.rank() - 1; axis >= 0 && head > 0; --axis) {
    offset += head % batch[axis] * strides[axis];
    head /= batch[axis];
  }
  return offset;
}

StridedRows AttentionShape::operand(const KernelCall& call, std::size_t index, Index head) const {
  const plan::Load& view = views[index];
  return {call.input(static_cast<int>(index)) + view.offset + offset_of(view.strides, head),
          view.strides[batch.size()]};
}

AttentionHead AttentionShape::head(const KernelCall& call, Index head) const {
  constexpr int kFirstMask = 3;  // After the queries, the keys and the values.
  AttentionHead result{operand(call, 0, head), operand(call, 1, head), operand(call, 2, head)};
  for (int i = 0; i < attrs.mask_count; ++i) result.masks[i] = operand(call, kFirstMask + i, head);
  return result;
}

void multiply_in_place(const Rows& rows, StridedRows right, Index columns, float* out, Index out_stride,
                       bool accumulate) {
  const GemmKernels& gemm = simd_table<GemmKernels>();
  const Index width = gemm.panel_vectors * gemm.lanes;
  for (Index column = 0, count = 0; column < columns; column += count) {
    count = columns - column <= width + gemm.lanes ? columns - column : width;
    gemm.multiply(rows, {right.data + column, right.stride, count, right.data + column},
                  {.data = out + column, .stride = out_stride}, accumulate);
  }
}

ScoreTile::ScoreTile(const AttentionShape& shape, const AttentionHead& head, float* scratch)
    : shape_(shape),
      head_(head),
      gemm_(simd_table<GemmKernels>()),
      ops_(simd_table<AttentionOps>()),
      scaled_queries_(scratch),
      mask_scratch_(scratch + shape.depth * shape.width) {}

void ScoreTile::start(Span queries) {
  queries_ = queries;
  width_ = round_up(queries.size(), shape_.lanes);
  score_bound_ = -1;
  gather(head_.query, shape_.depth, scaled_queries_);
  ops_.scale(scaled_queries_, shape_.depth * width_, shape_.attrs.scale);
}

void ScoreTile::gather(StridedRows matrix, Index columns, float* to) const {
  if (queries_.size() < width_) std::fill_n(to, columns * width_, 0.0F);
  gemm_.transpose(matrix.data + queries_.begin * matrix.stride, matrix.stride, to, width_, queries_.size(), columns);
}

void ScoreTile::scatter(const float* from, Index columns, float* matrix, Index stride) const {
  gemm_.transpose(from, width_, matrix + queries_.begin * stride, stride, columns, queries_.size());
}

TileMask ScoreTile::mask_of(int index, Span keys) const {
  const StridedRows mask{head_.masks[index].data + keys.begin, head_.masks[index].stride};
  if (mask.stride == 0) return {mask.data, true};
  gather(mask, keys.size(), mask_scratch_);
  return {mask_scratch_, false};
}

QueryRows ScoreTile::score(Span keys, float* to) const {
  const StridedRows key = head_.key;
  multiply_in_place({key.data + keys.begin * key.stride, keys.size(), shape_.depth, key.stride},
                    {scaled_queries_, width_}, width_, to, width_, false);
  const QueryRows scores{to, keys.size(), width_};
  for (int i = 0; i < shape_.attrs.mask_count; ++i) {
    if (shape_.attrs.masks[i] != MaskKind::Limit) {
      (shape_.attrs.masks[i] == MaskKind::Add ? ops_.add_mask : ops_.replace_masked)(scores, mask_of(i, keys));
      continue;
    }
    std::int32_t limits[kWidestQueryTile];
    for (Index lane = 0; lane < width_; ++lane)
      limits[lane] = key_limit(head_.masks[i], std::min(queries_.begin + lane, queries_.end - 1));
    if (*std::min_element(limits, limits + width_) < keys.end)
      ops_.limit_keys(scores, limits, static_cast<std::int32_t>(keys.begin));
  }
  return scores;
}

void ScoreTile::zero_replaced(Span keys, float* gradient) const {
  for (int i = 0; i < shape_.attrs.mask_count; ++i) {
    if (shape_.attrs.masks[i] == MaskKind::Replace) ops_.zero_masked({gradient, keys.size(), width_}, mask_of(i, keys));
  }
}

float ScoreTile::masked_bound(float bound, Span queries, Span keys) const {
  for (int i = 0; i < shape_.attrs.mask_count; ++i) {
    const StridedRows mask = head_.masks[i];
    if (shape_.attrs.masks[i] == MaskKind::Limit) {
      bool hides_all = true;
      for (Index query = queries.begin; query < queries.end; ++query) hides_all &= key_limit(mask, query) <= keys.begin;
      if (hides_all) bound -= INFINITY;
      continue;
    }
    const float top = ops_.largest(mask.data + queries.begin * mask.stride + keys.begin, mask.stride,
                                   mask.stride == 0 ? 1 : queries.size(), keys.size());
    bound = shape_.attrs.masks[i] == MaskKind::Add ? bound + top : top == INFINITY ? std::max(bound, 0.0F) : top;
  }
  return bound;
}

/// An upper bound on the tile's scores. It is not finite if a query, key or value is not. Then no keys are skipped,
/// since even a zero weight would give NaN.
float ScoreTile::score_bound() {
  const auto largest = [&](StridedRows matrix, Index rows, Index columns) {
    return std::bit_cast<float>(gemm_.largest_magnitude(matrix.data, matrix.stride, rows, columns));
  };
  if (largest_key_ < 0) {
    const bool has_finite_values = std::isfinite(largest(head_.value, shape_.keys, shape_.features));
    largest_key_ = has_finite_values ? largest(head_.key, shape_.keys, shape_.depth) : INFINITY;
  }
  if (score_bound_ < 0)
    score_bound_ =
        largest({scaled_queries_, width_}, shape_.depth, width_) * largest_key_ * static_cast<float>(shape_.depth);
  return score_bound_;
}

bool ScoreTile::can_skip(Span keys, const PerQuery& maxima) {
  if (shape_.attrs.mask_count == 0 || keys.begin == 0) return false;
  // exp(-104) already rounds to zero in float32. The rest is a margin for the rounding of the bound.
  constexpr float kVanishing = -110;
  const float least = *std::min_element(maxima.values, maxima.values + queries_.size());
  const auto vanishes = [&](float bound) { return bound - least < kVanishing; };
  // A quick test first: under a causal mask, the last query and the first key are the last pair to be hidden.
  if (!vanishes(masked_bound(0, {queries_.end - 1, queries_.end}, {keys.begin, keys.begin + 1}))) return false;
  return std::isfinite(score_bound()) && vanishes(masked_bound(score_bound(), queries_, keys));
}

}  // namespace weft::cpu
