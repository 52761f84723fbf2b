#include "graph_model/ops/common.h"
#include "graph_model/run/op_call.h"
#include "weft/engine.h"
#include "weft/ops/image.h"
#include "weft/ops/search.h"

namespace weft::tf {
namespace {

Values nms_op(OpCall& call) {
  image::NmsOptions options{
      .max_output_size = call.integer(2),
      .iou_threshold = call.count() > 3 ? static_cast<float>(call.number(3)) : call.float_attr("iou_threshold", 0.5F)};
  if (call.count() > 4) options.score_threshold = static_cast<float>(call.number(4));
  if (call.count() > 5) options.soft_nms_sigma = static_cast<float>(call.number(5));
  const bool padded = call.bool_attr("pad_to_max_output_size");
  const bool with_scores = call.is("NonMaxSuppressionV5");
  if (padded && !with_scores) {
    const image::PaddedBoxes boxes = image::non_max_suppression_padded(call[0], call[1], options);
    return {boxes.selected_indices, boxes.valid_outputs};
  }
  const image::ScoredBoxes boxes = image::non_max_suppression_with_score(call[0], call[1], options);
  const std::int64_t count = boxes.selected_indices.size();
  if (!with_scores) return {boxes.selected_indices, int_scalar(count)};
  const Paddings rest = {{0, padded ? options.max_output_size - count : 0}};
  return {pad(boxes.selected_indices, rest), pad(boxes.selected_scores, rest), int_scalar(count)};
}

Tensor nms_with_overlaps_op(OpCall& call) {
  const std::int64_t count = with_rank(call[1], 1).size(), most = call.integer(2);
  const std::span<const float> overlaps = ensure_shape(call[0], {count, count}).data(), scores = call[1].data();
  const double overlap_threshold = call.number(3), score_threshold = call.number(4);
  Ints chosen;
  for (const std::int32_t box : argsort(call[1], 0, SortOrder::Descending).to_vector<std::int32_t>()) {
    const auto hides = [&](std::int64_t earlier) { return overlaps[box * count + earlier] > overlap_threshold; };
    if (std::ssize(chosen) < most && scores[box] > score_threshold &&
        std::none_of(chosen.begin(), chosen.end(), hides)) {
      chosen.push_back(box);
    }
  }
  return int_tensor(chosen);
}

struct Detection {
  const float* box;
  float score;
  std::int64_t label;
};

/// The boxes of one image that survive within their class, best first.
std::vector<Detection> detections_of(const Tensor& boxes, const Tensor& scores, std::int64_t item,
                                     const image::NmsOptions& options) {
  const std::int64_t count = scores.dim(1), classes = scores.dim(2), kinds = boxes.dim(2);
  const float* all_boxes = boxes.data().data() + item * count * kinds * 4;
  const float* all_scores = scores.data().data() + item * count * classes;
  std::vector<Detection> kept;
  for (std::int64_t label = 0; label < classes; ++label) {
    std::vector<Detection> candidates;
    std::vector<float> corners;
    std::vector<float> values;
    for (std::int64_t i = 0; i < count; ++i) {
      const Detection candidate{all_boxes + (i * kinds + label % kinds) * 4, all_scores[i * classes + label], label};
      if (!(candidate.score > options.score_threshold)) continue;
      candidates.push_back(candidate);
      corners.insert(corners.end(), candidate.box, candidate.box + 4);
      values.push_back(candidate.score);
    }
    if (candidates.empty()) continue;
    const Tensor chosen = image::non_max_suppression(tensor(corners, {-1, 4}), tensor(values), options);
    for (const std::int32_t index : chosen.data<std::int32_t>()) kept.push_back(candidates[index]);
  }
  std::stable_sort(kept.begin(), kept.end(), [](const Detection& a, const Detection& b) { return a.score > b.score; });
  return kept;
}

Values combined_nms_op(OpCall& call) {
  const Tensor& scores = with_rank(call[1], 3);
  const std::int64_t batch = scores.dim(0), classes = scores.dim(2);
  const Tensor boxes = ensure_shape(call[0], {batch, scores.dim(1), call[0].dim(2) == 1 ? 1 : classes, 4});
  evaluate({boxes, scores});
  const image::NmsOptions options{.max_output_size = call.integer(2),
                                  .iou_threshold = static_cast<float>(call.number(4)),
                                  .score_threshold = static_cast<float>(call.number(5))};
  std::int64_t most = call.integer(3);
  if (call.bool_attr("pad_per_class")) most = std::min(most, options.max_output_size * classes);
  require_room(Shape{batch, most, 4}.elements(), sizeof(float));
  const bool clip = call.bool_attr("clip_boxes", true);

  std::vector<float> corners(batch * most * 4), values(batch * most), labels(batch * most);
  Ints counts;
  for (std::int64_t item = 0; item < batch; ++item) {
    const std::vector<Detection> found = detections_of(boxes, scores, item, options);
    counts.push_back(std::min<std::int64_t>(most, std::ssize(found)));
    for (std::int64_t i = 0; i < counts.back(); ++i) {
      const std::int64_t place = item * most + i;
      std::transform(found[i].box, found[i].box + 4, &corners[place * 4],
                     [&](float v) { return clip ? std::clamp(v, 0.0F, 1.0F) : v; });
      values[place] = found[i].score;
      labels[place] = static_cast<float>(found[i].label);
    }
  }
  return {tensor(corners, {batch, most, 4}), tensor(values, {batch, most}), tensor(labels, {batch, most}),
          int_tensor(counts)};
}

}  // namespace

OpDefs detection_ops() {
  static constexpr OpDef kOps[] = {
      {"NonMaxSuppression NonMaxSuppressionV2 NonMaxSuppressionV3 NonMaxSuppressionV4", nms_op,
       "selected_indices valid_outputs"},
      {"NonMaxSuppressionV5", nms_op, "selected_indices selected_scores valid_outputs"},
      {"NonMaxSuppressionWithOverlaps", nms_with_overlaps_op},
      {"CombinedNonMaxSuppression", combined_nms_op, "nmsed_boxes nmsed_scores nmsed_classes valid_detections"},
  };
  return kOps;
}

}  // namespace weft::tf
