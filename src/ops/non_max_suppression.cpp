#include "weft/ops/image.h"

#include <cmath>
#include <queue>

#include "ops/arguments.h"
#include "weft/engine.h"
#include "weft/ops/shape.h"

namespace weft::image {
namespace {

/// With its corners in order. Sizes are in double precision, so that an overlap at the threshold is judged exactly.
struct Box {
  explicit Box(const float* corners)
      : top(std::min(corners[0], corners[2])),
        left(std::min(corners[1], corners[3])),
        bottom(std::max(corners[0], corners[2])),
        right(std::max(corners[1], corners[3])) {}

  double area() const { return (bottom - top) * (right - left); }
  double overlap(const Box& other) const {
    const double height = std::min(bottom, other.bottom) - std::max(top, other.top);
    const double width = std::min(right, other.right) - std::max(left, other.left);
    return height > 0 && width > 0 ? height * width / (area() + other.area() - height * width) : 0;
  }

  double top, left, bottom, right;
};

struct Candidate {
  double score;
  std::int32_t index;
  /// How many of the picks the score has been decayed for.
  std::size_t picks_seen;

  bool operator<(const Candidate& other) const {
    return score < other.score || (score == other.score && index > other.index);
  }
};

struct Picks {
  std::vector<std::int32_t> indices;
  std::vector<float> scores;
};

Picks pick_boxes(const float* corners, std::span<const float> scores, const NmsOptions& options) {
  std::vector<Candidate> eligible;
  for (std::size_t i = 0; i < scores.size(); ++i)
    if (scores[i] > options.score_threshold) eligible.push_back({scores[i], static_cast<std::int32_t>(i), 0});
  std::priority_queue<Candidate> queue({}, std::move(eligible));

  Picks picks;
  std::vector<Box> picked;
  while (!queue.empty() && std::ssize(picked) < options.max_output_size) {
    const Candidate best = queue.top();
    queue.pop();
    const Box box(corners + std::size_t{4} * best.index);
    double score = best.score;
    bool alive = true;
    // Recent picks have the nearest scores, and are the likeliest to overlap.
    for (std::size_t i = picked.size(); alive && i > best.picks_seen; --i) {
      const double overlap = box.overlap(picked[i - 1]);
      if (options.soft_nms_sigma > 0) score *= std::exp(-0.5 * overlap * overlap / options.soft_nms_sigma);
      alive = (overlap == 0 || overlap < options.iou_threshold) && score > options.score_threshold;
    }
    if (!alive) continue;
    if (score != best.score) {
      queue.push({score, best.index, picked.size()});
      continue;
    }
    picked.push_back(box);
    picks.indices.push_back(best.index);
    picks.scores.push_back(static_cast<float>(score));
  }
  return picks;
}

void require_boxes(const Check& check, const Tensor& boxes, const Tensor& scores, const NmsOptions& options) {
  check(boxes.rank() == 2 && boxes.dim(1) == 4, "boxes must be [n,4], got {}", boxes.shape());
  check(scores.shape() == Shape{boxes.dim(0)}, "scores must be [{}], got {}", boxes.dim(0), scores.shape());
  check(options.max_output_size >= 0, "max_output_size must not be negative, got {}", options.max_output_size);
  check(options.iou_threshold >= 0 && options.iou_threshold <= 1, "iou_threshold must be in [0, 1], got {}",
        options.iou_threshold);
  check(options.soft_nms_sigma >= 0, "soft_nms_sigma must not be negative, got {}", options.soft_nms_sigma);
}

ScoredBoxes suppress(const Check& check, const Tensor& boxes, const Tensor& scores, const NmsOptions& options) {
  require_boxes(check, boxes, scores, options);
  const Tensor corners = as_float32(check, boxes), values = as_float32(check, scores);
  // The boxes and the scores usually come from one network. Evaluating them together runs it once.
  evaluate({corners, values});
  const Picks picks = pick_boxes(corners.data().data(), values.data(), options);
  return {tensor(picks.indices), tensor(picks.scores)};
}

/// (boxes, scores, the three float options) -> the padded indices, and then their count.
void run_padded(std::span<const ArrayView> inputs, const TensorType& type, void* output) {
  const std::int64_t limit = type.elements() - 1;
  const float* settings = inputs[2].as<float>();
  const std::span<const float> scores(inputs[1].as<float>(), inputs[1].shape()[0]);
  const Picks picks = pick_boxes(inputs[0].as<float>(), scores, {limit, settings[0], settings[1], settings[2]});
  auto* indices = static_cast<std::int32_t*>(output);
  std::fill(std::copy(picks.indices.begin(), picks.indices.end(), indices), indices + limit, 0);
  indices[limit] = static_cast<std::int32_t>(picks.indices.size());
}

}  // namespace

Tensor non_max_suppression(const Tensor& boxes, const Tensor& scores, const NmsOptions& options) {
  return suppress({"non_max_suppression"}, boxes, scores, options).selected_indices;
}

ScoredBoxes non_max_suppression_with_score(const Tensor& boxes, const Tensor& scores, const NmsOptions& options) {
  return suppress({"non_max_suppression_with_score"}, boxes, scores, options);
}

PaddedBoxes non_max_suppression_padded(const Tensor& boxes, const Tensor& scores, const NmsOptions& options) {
  const Check check{"non_max_suppression_padded"};
  require_boxes(check, boxes, scores, options);
  static const auto kernel = std::make_shared<const HostKernel>(HostKernel{"NonMaxSuppression", run_padded});
  const std::int64_t limit = checked_int32(check, options.max_output_size);
  const Tensor settings = tensor({options.iou_threshold, options.score_threshold, options.soft_nms_sigma});
  const Tensor packed = record({Prim::Host, {{limit + 1}, DType::Int32}, HostAttrs{kernel}},
                               {as_float32(check, boxes), as_float32(check, scores), settings});
  return {slice(packed, 0, limit), squeeze(slice(packed, limit))};
}

}  // namespace weft::image
