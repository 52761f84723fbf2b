// Kernels on images and boxes.
#include "capi/call.h"
#include "engine/settings.h"
#include "ops/gradient_kernels.h"
#include "runner/suppression.h"
#include "weft/engine.h"
#include "weft/ops/image.h"
#include "weft/ops/math.h"
#include "weft/ops/reduce.h"
#include "weft/ops/shape.h"

namespace weft::capi {
namespace {

using ResizeOp = Tensor (*)(const Tensor&, const Ints&, const image::ResizeOptions&);

image::ResizeOptions resize_options_of(const Call& c) {
  return {.align_corners = c.flag("alignCorners"), .half_pixel_centers = c.flag("halfPixelCenters")};
}

template <ResizeOp Op>
constexpr Row resize_row(std::string_view name) {
  return {name, "images", "size alignCorners halfPixelCenters",
          [](const Call& c) -> Results { return Op(c["images"], c.ints("size"), resize_options_of(c)); }};
}

template <ResizeOp Op>
constexpr Row resize_gradient_row(std::string_view name) {
  return {name, "images dy", "alignCorners halfPixelCenters", [](const Call& c) -> Results {
            return Op(c["dy"], {c["images"].dim(-3), c["images"].dim(-2)}, resize_options_of(c));
          }};
}

image::Interpolation interpolation_of(const Call& c, std::string_view name) {
  return c.choice<image::Interpolation>(
      name, {{"nearest", image::Interpolation::Nearest}, {"bilinear", image::Interpolation::Bilinear}});
}

Results run_crop_and_resize(const Call& c) {
  return image::crop_and_resize(c["image"], c["boxes"], c["boxInd"], c.ints("cropSize"), interpolation_of(c, "method"),
                                c.real("extrapolationValue", 0));
}

Results run_transform(const Call& c) {
  return image::transform(c["image"], c["transforms"],
                          {.interpolation = interpolation_of(c, "interpolation"),
                           .fill_mode = c.choice<image::FillMode>("fillMode", {{"constant", image::FillMode::Constant},
                                                                               {"reflect", image::FillMode::Reflect},
                                                                               {"wrap", image::FillMode::Wrap},
                                                                               {"nearest", image::FillMode::Nearest}}),
                           .fill_value = c.real("fillValue", 0),
                           .output_size = c.ints("outputShape", {})});
}

Results run_rotate(const Call& c) {
  constexpr float kOpaque = 255;
  const std::span<const double> given = c.numbers("fillValue");
  const std::span<const double> center = c.numbers("center");
  c.check()(!given.empty() && !center.empty(), "fillValue and center must not be empty");
  std::vector<float> color(given.begin(), given.end());
  if (color.size() == 3 && c["image"].dim(-1) == 4) color.push_back(kOpaque);
  const Tensor fill_value = color.size() == 1 ? Tensor(color[0]) : tensor(color);
  return image::rotate_with_offset(c["image"], c.number("radians"), fill_value, center.front(), center.back());
}

image::NmsOptions nms_options_of(const Call& c) {
  // Programs pass Infinity for "all".
  const bool unbounded =
      !c.flag("padToMaxOutputSize") && c.number("maxOutputSize") > static_cast<double>(c["scores"].size());
  return {.max_output_size = unbounded ? c["scores"].size() : c.size("maxOutputSize"),
          .iou_threshold = c.real("iouThreshold"),
          .score_threshold = c.real("scoreThreshold"),
          .soft_nms_sigma = c.real("softNmsSigma", 0)};
}

/// tfjs-node runs TensorFlow's kernels, whose rules differ from those of TF.js's other back ends.
image::ScoredBoxes pick_boxes(const Call& c) {
  const image::NmsOptions options = nms_options_of(c);
  if (!c.flag("asTensorFlow")) return image::non_max_suppression_with_score(c["boxes"], c["scores"], options);
  const Tensor boxes = cast(c["boxes"], DType::Float32), scores = cast(c["scores"], DType::Float32);
  c.check()(scores.rank() == 1 && boxes.shape() == Shape{scores.size(), 4},
            "boxes must be [n,4] and scores [n], got {} and {}", boxes.shape(), scores.shape());
  evaluate({boxes, scores});
  std::vector<std::int32_t> indices;
  std::vector<float> values;
  for (const runner::ScoredBox& pick : runner::suppress_boxes(boxes.data().data(), scores.data(), options)) {
    indices.push_back(pick.index);
    values.push_back(pick.score);
  }
  return {tensor(indices), tensor(values)};
}

Results run_nms(const Call& c) { return pick_boxes(c).selected_indices; }

Results run_nms_padded(const Call& c) {
  const bool pads = c.flag("padToMaxOutputSize");
  if (pads && !c.flag("asTensorFlow")) {
    const image::PaddedBoxes picked = image::non_max_suppression_padded(c["boxes"], c["scores"], nms_options_of(c));
    return Tensors{picked.selected_indices, picked.valid_outputs};
  }
  const Tensor picked = pick_boxes(c).selected_indices;
  return Tensors{pads ? pad(picked, {{0, c.size("maxOutputSize") - picked.size()}}) : picked, Tensor(picked.size())};
}

Results run_nms_with_score(const Call& c) {
  const image::ScoredBoxes picked = pick_boxes(c);
  return Tensors{picked.selected_indices, picked.selected_scores};
}

/// `rgba` holds a canvas's bytes.
Results run_from_pixels(const Call& c) {
  const std::string& rgba = c.bytes("rgba");
  const Shape shape{c.size("height"), c.size("width"), c.size("numChannels")};
  const std::int64_t channels = shape[2];
  c.check()(channels >= 1 && channels <= 4 && shape.with(-1, 4).elements() <= std::ssize(rgba),
            "{} bytes do not hold RGBA pixels for {}", rgba.size(), shape);
  std::vector<std::int32_t> values(shape.elements());
  for (std::int64_t pixel = 0; pixel * channels < std::ssize(values); ++pixel) {
    for (std::int64_t channel = 0; channel < channels; ++channel) {
      values[pixel * channels + channel] = static_cast<unsigned char>(rgba[pixel * 4 + channel]);
    }
  }
  return tensor(values, shape);
}

/// Gives the int32 RGBA values for a canvas.
Results run_draw(const Call& c) {
  const DType dtype = c["image"].dtype();
  const float top = dtype == DType::Float32 ? 1 : 255;
  Tensor pixels = cast(reshape(c["image"], {c["image"].dim(0), c["image"].dim(1), -1}), DType::Float32);
  // Checking the range would wait for the GPU, so a page's GPU back ends skip the check, as TF.js's do.
  if (settings().backend->capabilities().awaits_reads) {
    pixels = clip_by_value(pixels, 0, top);
  } else {
    for (const Tensor& extreme : {min(pixels), max(pixels)}) {
      const float value = extreme.item();
      c.check()(value >= 0 && value <= top,
                "Tensor values for a {} Tensor must be in the range [0 - {}] but encountered {}.", dtype, top, value);
    }
  }
  pixels = pixels * (255 / top);
  if (pixels.dim(-1) == 1) pixels = tile(pixels, {1, 1, 3});
  if (pixels.dim(-1) == 3) pixels = pad(pixels, {{0, 0}, {0, 0}, {0, 1}}, 255 * c.real("alpha", 1));
  return cast(pixels + 0.5F, DType::Int32);
}

constexpr Row kImageRows[] = {
    resize_row<image::resize_bilinear>("ResizeBilinear"),
    resize_row<image::resize_nearest_neighbor>("ResizeNearestNeighbor"),
    resize_gradient_row<image::resize_bilinear_grad>("ResizeBilinearGrad"),
    resize_gradient_row<image::resize_nearest_neighbor_grad>("ResizeNearestNeighborGrad"),
    {"CropAndResize", "image boxes boxInd", "cropSize method extrapolationValue", run_crop_and_resize},
    {"Transform", "image transforms", "interpolation fillMode fillValue outputShape", run_transform},
    {"RotateWithOffset", "image", "radians fillValue center", run_rotate},
    {"FlipLeftRight", "image", "", [](const Call& c) -> Results { return image::flip_left_right(c["image"]); }},
    {"NonMaxSuppressionV3", "boxes scores", "asTensorFlow maxOutputSize iouThreshold scoreThreshold", run_nms},
    {"NonMaxSuppressionV4", "boxes scores", "asTensorFlow maxOutputSize iouThreshold scoreThreshold padToMaxOutputSize",
     run_nms_padded},
    {"NonMaxSuppressionV5", "boxes scores", "asTensorFlow maxOutputSize iouThreshold scoreThreshold softNmsSigma",
     run_nms_with_score},
    {"FromPixels", "", "rgba height width numChannels", run_from_pixels},
    {"Draw", "image", "alpha", run_draw},
};

}  // namespace

Rows image_kernels() { return kImageRows; }

}  // namespace weft::capi
