// The gradient of attention. It computes the weights again, for one tile of queries at a time.
#include <cfloat>
#include <cmath>

#include "backend/cpu/attention/attention_kernels.h"
#include "backend/cpu/attention/score_tile.h"
#include "backend/cpu/simd/simd_target.h"

namespace weft::cpu {
namespace {

class AttentionGradientKernel final : public Kernel {
 public:
  explicit AttentionGradientKernel(const KernelSpec& spec)
      : shape_(spec, spec.operand(spec.operand_count() - 1).shape.drop_last(2)) {
    traits.algorithm = "tiled";
    traits.thread_scratch_bytes =
        sizeof(float) * (ScoreTile::scratch_floats(shape_) +
                         (2 * shape_.keys + std::max(shape_.depth, shape_.features)) * shape_.width);
  }

  /// A head stays on one thread, as all its tiles add to the gradients of its keys and values.
  void run(const KernelCall& call) const override {
    const Index heads = shape_.batch.elements();
    const Index query_floats = shape_.queries * shape_.depth, key_floats = shape_.keys * shape_.depth,
                value_floats = shape_.keys * shape_.features;
    float* const of_keys = call.output() + heads * query_floats;
    float* const of_values = of_keys + heads * key_floats;
    call.workers.split(heads, shape_.work() / 4, [&](Index begin, Index end, int thread) {
      for (Index index = begin; index < end; ++index) {
        const Gradients gradients{call.output() + index * query_floats, of_keys + index * key_floats,
                                  of_values + index * value_floats};
        std::fill_n(gradients.key, key_floats, 0.0F);
        std::fill_n(gradients.value, value_floats, 0.0F);
        run_head(shape_.head(call, index), shape_.operand(call, shape_.views.size() - 1, index), gradients,
                 call.scratch(thread));
      }
    });
  }

 private:
  struct Gradients {
    float* query;
    float* key;
    float* value;
  };

  /// Computes the tile's softmax weights, up to the last block of keys that the masks do not hide.
  QueryRows find_weights(ScoreTile& tile, float* to) const {
    const AttentionOps& ops = simd_table<AttentionOps>();
    QueryRows weights{to, 0, tile.width()};
    PerQuery maxima, sums = {};
    std::ranges::fill(maxima.values, -FLT_MAX);
    for (Index first = 0; first < shape_.keys; first += kKeyBlock) {
      const Span keys{first, std::min(first + kKeyBlock, shape_.keys)};
      if (tile.can_skip(keys, maxima)) continue;
      std::fill(to + weights.rows * weights.width, to + first * weights.width, -INFINITY);
      ops.raise_maxima(tile.score(keys, to + first * weights.width), maxima);
      weights.rows = keys.end;
    }
    ops.exponentiate(weights, maxima, maxima, sums, {to, 0, weights.width});
    ops.divide(weights, sums);
    return weights;
  }

  void run_head(const AttentionHead& head, StridedRows dy, const Gradients& gradients, float* scratch) const {
    ScoreTile tile(shape_, head, scratch);
    float* const all_weights = scratch + ScoreTile::scratch_floats(shape_);
    float* const of_scores = all_weights + shape_.keys * shape_.width;
    float* const by_query = of_scores + shape_.keys * shape_.width;
    for (Index index = 0; index < shape_.tiles; ++index) {
      const Span queries = shape_.queries_of(index);
      tile.start(queries);
      const QueryRows weights = find_weights(tile, all_weights);
      const Index keys = weights.rows, width = weights.width;
      tile.gather(dy, shape_.features, by_query);
      multiply_in_place({head.value.data, keys, shape_.features, head.value.stride}, {by_query, width}, width,
                        of_scores, width, false);
      simd_table<AttentionOps>().softmax_gradient(weights, of_scores, shape_.attrs.scale);
      for (Index first = 0; first < keys; first += kKeyBlock) {
        tile.zero_replaced({first, std::min(first + kKeyBlock, keys)}, of_scores + first * width);
      }

      const auto add_over_queries = [&](const float* left, StridedRows right, Index columns, float* out) {
        multiply_in_place({left, keys, queries.size(), width},
                          {right.data + queries.begin * right.stride, right.stride}, columns, out, columns, true);
      };
      add_over_queries(weights.data, dy, shape_.features, gradients.value);
      add_over_queries(of_scores, head.query, shape_.depth, gradients.key);
      for (Index first = 0; first < keys; first += kKeyBlock) {
        const Rows columns_of_keys{head.key.data + first * head.key.stride, shape_.depth,
                                   std::min(kKeyBlock, keys - first), 1, head.key.stride};
        multiply_in_place(columns_of_keys, {of_scores + first * width, width}, width, by_query, width, first > 0);
      }
      tile.scatter(by_query, shape_.depth, gradients.query, shape_.depth);
    }
  }

  AttentionShape shape_;
};

}  // namespace

KernelPtr make_attention_gradient_kernel(const KernelSpec& spec) {
  return std::make_unique<AttentionGradientKernel>(spec);
}

}  // namespace weft::cpu
