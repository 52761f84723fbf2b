// Attention with an online softmax, as in FlashAttention: it keeps the scores of only one tile, and rescales what it
// has summed when a larger score turns up.
#include <cfloat>
#include <cmath>

#include "backend/cpu/attention/attention_kernels.h"
#include "backend/cpu/attention/score_tile.h"
#include "backend/cpu/reduction/row_ops.h"
#include "backend/cpu/simd/simd_target.h"

namespace weft::cpu {
namespace {

Shape without_queries(Shape result, int query_axis) {
  result.erase(query_axis);
  return result.drop_last(1);
}

class AttentionKernel final : public Kernel {
 public:
  AttentionKernel(const KernelSpec& spec, int query_axis)
      : shape_(spec, without_queries(spec.anchor().shape(), query_axis)),
        result_strides_(contiguous_strides(spec.anchor().shape())),
        result_stride_(result_strides_[query_axis]),
        has_few_queries_(4 * shape_.queries <= shape_.lanes) {
    result_strides_.erase(query_axis);
    traits.algorithm = has_few_queries_ ? "by rows" : "tiled";
    traits.thread_scratch_bytes =
        sizeof(float) * (has_few_queries_
                             ? round_up(shape_.depth, shape_.lanes) + shape_.queries * shape_.keys
                             : ScoreTile::scratch_floats(shape_) + (kKeyBlock + shape_.features) * shape_.width);
  }

  void run(const KernelCall& call) const override {
    const Index tiles = shape_.tiles;
    const double cost = shape_.work() / static_cast<double>(has_few_queries_ ? 2 : 8 * tiles);
    call.workers.split(shape_.batch.elements() * tiles, cost, [&](Index begin, Index end, int thread) {
      for (Index index = begin / tiles; index * tiles < end; ++index) {
        const AttentionHead head = shape_.head(call, index);
        float* const result = call.output() + shape_.offset_of(result_strides_, index);
        if (has_few_queries_) {
          attend_by_rows(head, result, call.scratch(thread));
        } else {
          attend(head, {std::max<Index>(begin - index * tiles, 0), std::min(end - index * tiles, tiles)}, result,
                 call.scratch(thread));
        }
      }
    });
  }

 private:
  void attend(const AttentionHead& head, Span tiles, float* result, float* scratch) const {
    const AttentionOps& ops = simd_table<AttentionOps>();
    ScoreTile tile(shape_, head, scratch);
    float* const block = scratch + ScoreTile::scratch_floats(shape_);
    float* const mixed = block + kKeyBlock * shape_.width;
    for (Index index = tiles.begin; index < tiles.end; ++index) {
      tile.start(shape_.queries_of(index));
      const Index width = tile.width();
      // The maxima start finite. If they were -infinity, a first block of masked keys would compute -inf - -inf, which
      // is NaN.
      PerQuery maxima, sums = {};
      std::ranges::fill(maxima.values, -FLT_MAX);
      for (Index first = 0; first < shape_.keys; first += kKeyBlock) {
        const Span keys{first, std::min(first + kKeyBlock, shape_.keys)};
        if (tile.can_skip(keys, maxima)) continue;
        const QueryRows scores = tile.score(keys, block);
        const PerQuery earlier = maxima;
        ops.raise_maxima(scores, maxima);
        ops.exponentiate(scores, earlier, maxima, sums, {mixed, first == 0 ? 0 : shape_.features, width});
        const Rows values{head.value.data + first * head.value.stride, shape_.features, keys.size(), 1,
                          head.value.stride};
        multiply_in_place(values, {block, width}, width, mixed, width, first > 0);
      }
      ops.divide({mixed, shape_.features, width}, sums);
      tile.scatter(mixed, shape_.features, result, result_stride_);
      const Span queries = shape_.queries_of(index);
      for (Index lane = 0; shape_.attrs.zeroes_nan_weights && lane < queries.size(); ++lane) {
        if (!(sums.values[lane] > 0)) weigh_by_zeros(head.value, result + (queries.begin + lane) * result_stride_);
      }
    }
  }

  /// Writes the result for weights that are all zero. It multiplies anyway, so that a value which is not finite gives
  /// NaN, as in the unfused graph.
  void weigh_by_zeros(StridedRows value, float* row) const {
    std::fill_n(row, shape_.features, 0.0F);
    for (Index key = 0; key < shape_.keys; ++key) {
      for (Index i = 0; i < shape_.features; ++i) row[i] += 0 * value.data[key * value.stride + i];
    }
  }

  /// For a step of decoding, where a tile's lanes would be mostly empty. Vectors run along the features.
  void attend_by_rows(const AttentionHead& head, float* result, float* scratch) const {
    const GemmKernels& gemm = simd_table<GemmKernels>();
    const Index keys = shape_.keys, padded = round_up(shape_.depth, shape_.lanes);
    float* const scores = scratch + padded;
    for (Index query = 0; query < shape_.queries; ++query) {
      gemm.copy_rows(head.query.data + query * head.query.stride, 0, scratch, 0, 1, shape_.depth);
      simd_table<AttentionOps>().scale(scratch, padded, shape_.attrs.scale);
      gemm.multiply_narrow({head.key.data, keys, shape_.depth, head.key.stride}, {scratch, 0, 1, nullptr},
                           scores + query * keys, 1);
      for (int i = 0; i < shape_.attrs.mask_count; ++i) {
        mask_row(shape_.attrs.masks[i], head.masks[i].data + query * head.masks[i].stride, scores + query * keys);
      }
    }
    simd_table<RowOps>().softmax({scores, scores, shape_.queries, keys});
    for (Index query = 0; shape_.attrs.zeroes_nan_weights && query < shape_.queries; ++query) {
      if (std::isnan(scores[query * keys])) std::fill_n(scores + query * keys, keys, 0.0F);
    }
    multiply_in_place({scores, shape_.queries, keys, keys}, head.value, shape_.features, result, result_stride_, false);
  }

  void mask_row(MaskKind kind, const float* mask, float* scores) const {
    if (kind == MaskKind::Limit) {
      for (Index key = std::max(*reinterpret_cast<const std::int32_t*>(mask), 0); key < shape_.keys; ++key)
        scores[key] -= INFINITY;
      return;
    }
    for (Index key = 0; key < shape_.keys; ++key) {
      scores[key] = kind == MaskKind::Add ? scores[key] + mask[key] : mask[key] == INFINITY ? scores[key] : mask[key];
    }
  }

  AttentionShape shape_;
  /// The result's strides along the batch axes. `result_stride_` is the one from query to query.
  Ints result_strides_;
  Index result_stride_;
  bool has_few_queries_;
};

}  // namespace

KernelPtr make_attention_kernel(const KernelSpec& spec) {
  return std::make_unique<AttentionKernel>(spec, spec.anchor().as<AttentionAttrs>().query_axis);
}

}  // namespace weft::cpu
