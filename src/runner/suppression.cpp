#include "runner/suppression.h"

#include <algorithm>
#include <cmath>
#include <queue>

namespace weft::runner {

float overlap_of_boxes(const float* a, const float* b) {
  float area_a = 1, area_b = 1, shared = 1;
  for (const int axis : {0, 1}) {
    const float low_a = std::min(a[axis], a[axis + 2]), high_a = std::max(a[axis], a[axis + 2]);
    const float low_b = std::min(b[axis], b[axis + 2]), high_b = std::max(b[axis], b[axis + 2]);
    area_a *= high_a - low_a;
    area_b *= high_b - low_b;
    shared *= std::max(std::min(high_a, high_b) - std::max(low_a, low_b), 0.0F);
  }
  return area_a <= 0 || area_b <= 0 ? 0 : shared / (area_a + area_b - shared);
}

std::vector<ScoredBox> suppress(std::span<const float> scores, const image::NmsOptions& options,
                                const std::function<float(std::int32_t, std::int32_t)>& overlap, bool heap_order) {
  struct Candidate : ScoredBox {
    /// How many of the picks the score has been decayed for.
    std::size_t picks_seen;
  };
  const auto comes_later = [heap_order](const Candidate& a, const Candidate& b) {
    return a.score < b.score || (!heap_order && a.score == b.score && a.index > b.index);
  };
  std::priority_queue<Candidate, std::vector<Candidate>, decltype(comes_later)> queue(comes_later);
  for (std::int32_t i = 0; i < std::ssize(scores); ++i) {
    if (scores[i] > options.score_threshold) queue.push({{i, scores[i]}, 0});
  }
  const bool is_soft = options.soft_nms_sigma > 0;
  const float decay = is_soft ? -0.5F / options.soft_nms_sigma : 0;
  std::vector<ScoredBox> picks;
  while (!queue.empty() && std::ssize(picks) < options.max_output_size) {
    const Candidate best = queue.top();
    queue.pop();
    float score = best.score;
    bool alive = true;
    // Recent picks have the nearest scores, and are the likeliest to overlap.
    for (std::size_t i = picks.size(); alive && i > best.picks_seen; --i) {
      const float shared = overlap(best.index, picks[i - 1].index);
      if (is_soft) score *= std::exp(decay * shared * shared);
      alive = is_soft ? score > options.score_threshold : shared <= options.iou_threshold;
    }
    if (alive && score == best.score) picks.push_back(best);
    if (alive && score != best.score) queue.push({{best.index, score}, picks.size()});
  }
  return picks;
}

std::vector<ScoredBox> suppress_boxes(const float* corners, std::span<const float> scores,
                                      const image::NmsOptions& options) {
  return suppress(scores, options,
                  [&](std::int64_t a, std::int64_t b) { return overlap_of_boxes(corners + 4 * a, corners + 4 * b); });
}

}  // namespace weft::runner
