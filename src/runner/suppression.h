// Non-max suppression as TensorFlow, ONNX and TFLite define it. Unlike TF.js, it keeps a box whose overlap equals the
// threshold, computes in float32, and has no threshold at all in the soft form.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "weft/ops/image.h"

namespace weft::runner {

struct ScoredBox {
  std::int32_t index;
  float score;
};

/// Intersection over union, of boxes whose corners may come in any order.
float overlap_of_boxes(const float* a, const float* b);

/// The boxes that survive, best first. `overlap(box, picked)` compares a box with one that was picked earlier.
/// Of equal scores, the lowest index comes first, or with `heap_order` the one that a binary heap gives.
std::vector<ScoredBox> suppress(std::span<const float> scores, const image::NmsOptions& options,
                                const std::function<float(std::int32_t, std::int32_t)>& overlap,
                                bool heap_order = false);

/// The same for boxes of four corners each.
std::vector<ScoredBox> suppress_boxes(const float* corners, std::span<const float> scores,
                                      const image::NmsOptions& options);

}  // namespace weft::runner
