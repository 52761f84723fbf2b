// Ops on images, which are [batch, height, width, channels] or one [height, width, channels], and on boxes.
#pragma once

#include <cstdint>
#include <limits>

#include "weft/tensor.h"

namespace weft::image {

struct ResizeOptions {
  /// The corner pixels of input and output coincide.
  bool align_corners = false;
  /// Pixels are sampled at their centres.
  bool half_pixel_centers = false;
  /// Finds the source of a pixel in float32, as TensorFlow does. Near a tie, TF.js may pick another pixel.
  bool float32_positions = false;
};

/// `size` is {height, width}. Nearest neighbour keeps the dtype, and the others give float32.
Tensor resize_bilinear(const Tensor& images, const Ints& size, const ResizeOptions& options = {});
Tensor resize_nearest_neighbor(const Tensor& images, const Ints& size, const ResizeOptions& options = {});
Tensor resize_bicubic(const Tensor& images, const Ints& size, const ResizeOptions& options = {});
/// Each output pixel is the mean of the area that it covers.
Tensor resize_area(const Tensor& images, const Ints& size, bool align_corners = false);

enum class Interpolation : std::uint8_t { Nearest, Bilinear };

/// Cuts box i, {y1, x1, y2, x2} in [0, 1], from image `box_indices[i]`, and resizes it to {height, width}.
Tensor crop_and_resize(const Tensor& images, const Tensor& boxes, const Tensor& box_indices, const Ints& crop_size,
                       Interpolation method = Interpolation::Bilinear, float extrapolation_value = 0);

enum class FillMode : std::uint8_t { Constant, Reflect, Wrap, Nearest };

struct TransformOptions {
  Interpolation interpolation = Interpolation::Nearest;
  FillMode fill_mode = FillMode::Constant;
  float fill_value = 0;
  /// {height, width}. It defaults to the input's.
  Ints output_size = {};
  /// Whether the nearest pixel to -0.5 is -1, as in TensorFlow, or 0, as in TF.js.
  bool round_away_from_zero = false;
};

/// A row {a0, a1, a2, b0, b1, b2, c0, c1} of `transforms`, for each image or one for all, makes output (x, y) read
/// input ((a0 x + a1 y + a2) / k, (b0 x + b1 y + b2) / k), where k = c0 x + c1 y + 1.
Tensor transform(const Tensor& images, const Tensor& transforms, const TransformOptions& options = {});
/// Turns counter-clockwise, about a centre given as fractions of the size. `fill_value` is a scalar, or one per
/// channel.
Tensor rotate_with_offset(const Tensor& images, double radians, const Tensor& fill_value = 0, double center_x = 0.5,
                          double center_y = 0.5);
Tensor flip_left_right(const Tensor& images);
Tensor grayscale_to_rgb(const Tensor& images);
Tensor rgb_to_grayscale(const Tensor& images);

enum class ThresholdMethod : std::uint8_t { Binary, Otsu };

/// Makes one image with values in [0, 255] black and white: int32 [height, width, 1], 255 where it is brighter than
/// `level * 255`, or than the level that Otsu's method finds.
Tensor threshold(const Tensor& image, ThresholdMethod method = ThresholdMethod::Binary, bool inverted = false,
                 float level = 0.5F);

struct NmsOptions {
  std::int64_t max_output_size = 0;
  float iou_threshold = 0.5F;
  float score_threshold = -std::numeric_limits<float>::infinity();
  /// Above 0, an overlap lowers a box's score (Soft-NMS).
  float soft_nms_sigma = 0;
};

struct ScoredBoxes {
  Tensor selected_indices;
  Tensor selected_scores;
};

struct PaddedBoxes {
  Tensor selected_indices;
  /// A scalar: how many of the indices count.
  Tensor valid_outputs;
};

/// Picks `boxes` [n, 4] by falling score, leaving out those that overlap an earlier pick. The first two forms compute
/// their arguments at once. The last pads its indices with zeros to `max_output_size`, so `compile` can trace it.
Tensor non_max_suppression(const Tensor& boxes, const Tensor& scores, const NmsOptions& options);
ScoredBoxes non_max_suppression_with_score(const Tensor& boxes, const Tensor& scores, const NmsOptions& options);
PaddedBoxes non_max_suppression_padded(const Tensor& boxes, const Tensor& scores, const NmsOptions& options);

}  // namespace weft::image
