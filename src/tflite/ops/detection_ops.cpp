#include <algorithm>
#include <cmath>

#include "runner/suppression.h"
#include "tflite/ops/op_call.h"
#include "weft/ops.h"

namespace weft::tflite {
namespace {

/// Results are padded with zeros to the most that there may be.
Tensors non_max_suppression_op(OpCall& call) {
  enum : std::uint8_t { Boxes, Scores, MaxOutputSize, IouThreshold, ScoreThreshold, SoftSigma };
  const bool is_soft = call.is("NON_MAX_SUPPRESSION_V5");
  const image::NmsOptions options{call.integer(MaxOutputSize), static_cast<float>(call.number(IouThreshold)),
                                  static_cast<float>(call.number(ScoreThreshold)),
                                  is_soft ? static_cast<float>(call.number(SoftSigma)) : 0};
  const auto [indices, scores] = image::non_max_suppression_with_score(call[Boxes], call[Scores], options);
  const Paddings rest = {{0, options.max_output_size - indices.size()}};
  if (is_soft) return {pad(indices, rest), pad(scores, rest), indices.size()};
  return {pad(indices, rest), indices.size()};
}

struct Detection {
  std::int32_t box;
  std::int64_t label;
  float score;
};

/// Chooses among the boxes of a single-shot detector, by their scores [boxes, classes].
class Detector {
 public:
  /// Positions among the counts, and among the thresholds.
  enum : std::uint8_t { MaxDetections, ClassesPerDetection, DetectionsPerClass, SuppressesByClass };
  enum : std::uint8_t { LeastScore, LargestOverlap };

  /// The inputs are the corners, the scores, the counts and the thresholds.
  explicit Detector(std::span<const HostArray> inputs)
      : corners_(inputs[0].data()),
        scores_(inputs[1].data()),
        boxes_(inputs[1].shape[0]),
        classes_(inputs[1].shape[1]),
        counts_(inputs[2].data<std::int32_t>()),
        thresholds_(inputs[3].data()) {}

  /// A row for each detection, of its corners, class and score, and then one that starts with their number.
  void write(std::span<float> rows) const {
    std::ranges::fill(rows, 0.0F);
    const bool by_class = counts_[SuppressesByClass] != 0;
    const std::vector<Detection> found = by_class ? suppress_each_class() : suppress_best_classes();
    const std::int64_t each = by_class ? 1 : std::min<std::int64_t>(counts_[ClassesPerDetection], classes_),
                       room = by_class ? 1 : counts_[ClassesPerDetection];
    for (std::int64_t i = 0; i < std::ssize(found); ++i) {
      float* row = &rows[(i / each * room + i % each) * kColumns];
      std::copy_n(corners_of(found[i].box), 4, row);
      row[4] = static_cast<float>(found[i].label);
      row[5] = found[i].score;
    }
    const std::int64_t count = std::ssize(found) / each;
    rows[rows.size() - kColumns] = static_cast<float>(count);
  }

  static constexpr std::int64_t kColumns = 6;

 private:
  const float* corners_of(std::int64_t box) const { return &corners_[4 * box]; }
  float score_of(std::int64_t box, std::int64_t label) const { return scores_[box * classes_ + label]; }

  std::vector<runner::ScoredBox> survivors(std::span<const float> scores, std::int64_t most) const {
    // A score that equals the threshold counts.
    return runner::suppress(
        scores, {most, thresholds_[LargestOverlap], std::nextafter(thresholds_[LeastScore], -INFINITY)},
        [&](std::int32_t a, std::int32_t b) { return runner::overlap_of_boxes(corners_of(a), corners_of(b)); });
  }

  std::vector<Detection> suppress_each_class() const {
    std::vector<Detection> found;
    std::vector<float> scores(boxes_);
    for (std::int64_t label = 0; label < classes_; ++label) {
      for (std::int64_t box = 0; box < boxes_; ++box) scores[box] = score_of(box, label);
      for (const auto& [box, score] : survivors(scores, counts_[DetectionsPerClass]))
        found.push_back({box, label, score});
    }
    std::ranges::stable_sort(found, std::greater(), &Detection::score);
    found.resize(std::min<std::size_t>(found.size(), counts_[MaxDetections]));
    return found;
  }

  std::vector<Detection> suppress_best_classes() const {
    std::vector<float> best(boxes_);
    for (std::int64_t box = 0; box < boxes_; ++box)
      best[box] = std::ranges::max(scores_.subspan(box * classes_, classes_));
    std::vector<Detection> found;
    for (const runner::ScoredBox& kept : survivors(best, counts_[MaxDetections])) {
      std::vector<Detection> labels;
      for (std::int64_t label = 0; label < classes_; ++label)
        labels.push_back({kept.index, label, score_of(kept.index, label)});
      std::ranges::stable_sort(labels, std::greater(),
                               [](const Detection& d) { return std::isnan(d.score) ? -INFINITY : d.score; });
      found.insert(found.end(), labels.begin(),
                   labels.begin() + std::min<std::int64_t>(counts_[ClassesPerDetection], classes_));
    }
    return found;
  }

  std::span<const float> corners_, scores_;
  std::int64_t boxes_, classes_;
  std::span<const std::int32_t> counts_;
  std::span<const float> thresholds_;
};

/// Boxes are given as the shift of their centre and the logarithm of their size, relative to an anchor's.
Tensor decoded_corners(OpCall& call) {
  const Tensor anchors = ensure_shape(call[2], {-1, 4});
  const Tensor scales = tensor({call.float_option("y_scale"), call.float_option("x_scale"),
                                call.float_option("h_scale"), call.float_option("w_scale")});
  const Tensors codes =
      split(slice_axis(squeeze(ensure_shape(call[0], {1, anchors.dim(0), -1}), 0), 1, 0, 4) / scales, 2, 1);
  const Tensors bases = split(anchors, 2, 1);
  const Tensor centres = codes[0] * bases[1] + bases[0], halves = exp(codes[1]) * bases[1] * 0.5F;
  return concat({centres - halves, centres + halves}, 1);
}

Tensors detection_postprocess_op(OpCall& call) {
  static const HostOp detect = host_op(
      "DetectionPostProcess",
      [](std::span<const HostArray> inputs, HostArray& output) { Detector(inputs).write(output.mutable_data()); });
  call.unpack_custom_map();
  const Tensor corners = decoded_corners(call);
  const Tensor scores = squeeze(ensure_shape(call[1], {1, corners.dim(0), -1}), 0);
  const int classes = call.int_option("num_classes");
  const std::int64_t background = scores.dim(1) - classes;
  if (classes < 1 || background < 0 || background > 1)
    fail("scores {} do not fit {} classes", call[1].shape(), classes);
  const std::vector<std::int32_t> counts = {
      call.int_option("max_detections"), call.int_option("max_classes_per_detection"),
      call.int_option("detections_per_class", 100), call.int_option("use_regular_nms")};
  if (counts[Detector::MaxDetections] < 0 || counts[Detector::ClassesPerDetection] < 1 ||
      counts[Detector::DetectionsPerClass] < 0)
    fail("its numbers of detections and classes must be positive");
  const Tensor thresholds = tensor({call.float_option("nms_score_threshold"), call.float_option("nms_iou_threshold")});
  const std::int64_t most = std::int64_t{counts[Detector::MaxDetections]} * counts[Detector::ClassesPerDetection];
  const Tensor rows = detect({corners, slice_axis(scores, 1, background), tensor(counts), thresholds},
                             {most + 1, Detector::kColumns}, DType::Float32);
  return {expand_dims(slice(rows, {0, 0}, {most, 4})), reshape(slice(rows, {0, 4}, {most, 1}), {1, most}),
          reshape(slice(rows, {0, 5}, {most, 1}), {1, most}), flatten(slice(rows, {most, 0}, {1, 1}))};
}

}  // namespace

OpDefs detection_ops() {
  static constexpr OpDef kOps[] = {
      {"NON_MAX_SUPPRESSION_V4", non_max_suppression_op},
      {"NON_MAX_SUPPRESSION_V5", non_max_suppression_op},
      {"TFLite_Detection_PostProcess", detection_postprocess_op},
  };
  return kOps;
}

}  // namespace weft::tflite
