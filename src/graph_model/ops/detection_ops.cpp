#include "graph_model/ops/common.h"
#include "graph_model/run/op_call.h"
#include "runner/suppression.h"
#include "weft/engine.h"
#include "weft/ops/host_op.h"
#include "weft/ops/image.h"
#include "weft/ops/math.h"

namespace weft::tf {
namespace {

using runner::overlap_of_boxes;
using runner::ScoredBox;
using runner::suppress;
using runner::suppress_boxes;

/// From the boxes, the scores and the two thresholds to the padded indices, and then their count.
void suppress_into_padding(std::span<const HostArray> inputs, HostArray& output) {
  const std::span<std::int32_t> result = output.mutable_data<std::int32_t>();
  const image::NmsOptions options{std::ssize(result) - 1, inputs[2].data()[0], inputs[2].data()[1]};
  std::fill(result.begin(), result.end(), 0);
  for (const ScoredBox& pick : suppress_boxes(inputs[0].data().data(), inputs[1].data(), options))
    result[result.back()++] = pick.index;
}

float threshold_input(OpCall& call, int input) { return static_cast<float>(call.number(input)); }

void require_valid(const image::NmsOptions& options) {
  if (!(options.max_output_size >= 0 && options.iou_threshold >= 0 && options.iou_threshold <= 1 &&
        options.soft_nms_sigma >= 0)) {
    fail("it cannot pick {} boxes with an overlap of {} and a sigma of {}", options.max_output_size,
         options.iou_threshold, options.soft_nms_sigma);
  }
}

Values nms_op(OpCall& call) {
  enum : std::uint8_t { Boxes, Scores, MaxOutputSize, IouThreshold, ScoreThreshold, SoftSigma };
  image::NmsOptions options{call.integer(MaxOutputSize), call.count() > IouThreshold
                                                             ? threshold_input(call, IouThreshold)
                                                             : call.float_attr("iou_threshold")};
  if (call.count() > ScoreThreshold) options.score_threshold = threshold_input(call, ScoreThreshold);
  if (call.count() > SoftSigma) options.soft_nms_sigma = threshold_input(call, SoftSigma);
  require_valid(options);
  const Tensor scores = cast(with_rank(call[Scores], 1), DType::Float32);
  const Tensor boxes = cast(ensure_shape(call[Boxes], {scores.size(), 4}), DType::Float32);
  const bool padded = call.optional_flag("pad_to_max_output_size"), with_scores = call.is("NonMaxSuppressionV5");
  if (padded && !with_scores) {
    // Its shapes do not depend on the data, so it can be part of a plan.
    static const HostOp op = host_op("NonMaxSuppression", suppress_into_padding);
    const Tensor thresholds = tensor({options.iou_threshold, options.score_threshold});
    const Tensor packed = op({boxes, scores, thresholds}, {options.max_output_size + 1}, DType::Int32);
    return {slice(packed, 0, options.max_output_size), squeeze(slice(packed, options.max_output_size))};
  }
  // The boxes and the scores usually come from one network. Evaluating them together runs it once.
  evaluate({boxes, scores});
  Ints indices;
  std::vector<float> values;
  for (const ScoredBox& pick : suppress_boxes(boxes.data().data(), scores.data(), options)) {
    indices.push_back(pick.index);
    values.push_back(pick.score);
  }
  const std::int64_t count = std::ssize(indices);
  if (!with_scores) return {int_tensor(indices), int_scalar(count)};
  const Paddings rest = {{0, padded ? options.max_output_size - count : 0}};
  return {pad(int_tensor(indices), rest), pad(tensor(values), rest), int_scalar(count)};
}

Tensor nms_with_overlaps_op(OpCall& call) {
  const std::int64_t count = with_rank(call[1], 1).size();
  const Tensor matrix = ensure_shape(call[0], {count, count});
  const std::span<const float> overlaps = matrix.data();
  const image::NmsOptions options{call.integer(2), threshold_input(call, 3), threshold_input(call, 4)};
  const auto overlap = [&](std::int64_t box, std::int64_t picked) { return overlaps[box * count + picked]; };
  Ints chosen;
  for (const ScoredBox& pick : suppress(call[1].data(), options, overlap)) chosen.push_back(pick.index);
  return int_tensor(chosen);
}

struct Detection {
  const float* box = nullptr;
  float score = -1;
  std::int64_t label = 0;
};

/// The boxes of one image that survive within their class, best first.
std::vector<Detection> detections_of(const Tensor& boxes, const Tensor& scores, std::int64_t item,
                                     const image::NmsOptions& options) {
  const std::int64_t count = scores.dim(1), classes = scores.dim(2), kinds = boxes.dim(2);
  const float* all_boxes = boxes.data().data() + item * count * kinds * 4;
  const float* all_scores = scores.data().data() + item * count * classes;
  // TensorFlow sorts an array with this many places for each class, filled or not, with std::sort. Doing the same gives
  // equal scores TensorFlow's order.
  const std::int64_t places = std::min(count, options.max_output_size);
  std::vector<Detection> kept(classes * places);
  std::vector<float> values(count);
  for (std::int64_t label = 0; label < classes; ++label) {
    for (std::int64_t i = 0; i < count; ++i) values[i] = all_scores[i * classes + label];
    const auto box = [&](std::int64_t i) { return all_boxes + (i * kinds + label % kinds) * 4; };
    const auto overlap = [&](std::int64_t a, std::int64_t b) { return overlap_of_boxes(box(a), box(b)); };
    std::int64_t place = label * places;
    for (const ScoredBox& pick : suppress(values, options, overlap, true))
      kept[place++] = {box(pick.index), pick.score, label};
  }
  std::sort(kept.begin(), kept.end(), [](const Detection& a, const Detection& b) { return a.score > b.score; });
  std::erase_if(kept, [](const Detection& place) { return place.box == nullptr; });
  return kept;
}

Values combined_nms_op(OpCall& call) {
  const Tensor& scores = with_rank(call[1], 3);
  const std::int64_t batch = scores.dim(0), classes = scores.dim(2);
  const Tensor boxes = ensure_shape(call[0], {batch, scores.dim(1), call[0].dim(2) == 1 ? 1 : classes, 4});
  evaluate({boxes, scores});
  const image::NmsOptions options{call.integer(2), threshold_input(call, 4), threshold_input(call, 5)};
  require_valid(options);
  std::int64_t most = call.integer(3);
  if (call.bool_attr("pad_per_class")) most = std::min(most, options.max_output_size * classes);
  require_room(Shape{batch, most, 4}.elements(), sizeof(float));
  const bool clip = call.bool_attr("clip_boxes");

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
      {"NonMaxSuppression NonMaxSuppressionV2 NonMaxSuppressionV3 NonMaxSuppressionV4", nms_op},
      {"NonMaxSuppressionV5", nms_op},
      {"NonMaxSuppressionWithOverlaps", nms_with_overlaps_op},
      {"CombinedNonMaxSuppression", combined_nms_op},
  };
  return kOps;
}

}  // namespace weft::tf
