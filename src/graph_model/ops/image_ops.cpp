#include "graph_model/ops/common.h"
#include "graph_model/run/op_call.h"
#include "ops/hsv.h"
#include "ops/index_check.h"
#include "ops/pixel_reader.h"
#include "ops/resampling.h"
#include "weft/ops/creation.h"
#include "weft/ops/image.h"
#include "weft/ops/indexing.h"
#include "weft/ops/linalg.h"
#include "weft/ops/logic.h"
#include "weft/ops/math.h"
#include "weft/ops/reduce.h"

namespace weft::tf {
namespace {

template <Tensor (*Resize)(const Tensor&, const Ints&, const image::ResizeOptions&)>
Tensor resize_op(OpCall& call) {
  // All but the nearest neighbour compute in float32.
  const bool keeps_type = call.is("ResizeNearestNeighbor");
  return Resize(keeps_type ? call[0] : cast(call[0], DType::Float32), call.ints(1), resize_options(call));
}

Tensor scale_and_translate_op(OpCall& call) {
  const Tensor x = cast(with_rank(call[0], 4), DType::Float32);
  const Ints size = integers_of(ensure_shape(call[1], {2}));
  const std::vector<float> scale = ensure_shape(call[2], {2}).to_vector();
  const std::vector<float> shift = ensure_shape(call[3], {2}).to_vector();
  using Kernel = image::SamplingKernel;
  const Kernel kernel = call.enum_attr<Kernel>("kernel_type", {{"lanczos3", Kernel::Lanczos3},
                                                               {"lanczos1", Kernel::Lanczos1},
                                                               {"lanczos5", Kernel::Lanczos5},
                                                               {"gaussian", Kernel::Gaussian},
                                                               {"box", Kernel::Box},
                                                               {"triangle", Kernel::Triangle},
                                                               {"keyscubic", Kernel::KeysCubic},
                                                               {"mitchellcubic", Kernel::MitchellCubic}});
  return image::scale_and_translate(x, size, scale, shift, kernel, call.bool_attr("antialias"));
}

image::Interpolation interpolation_attr(const OpCall& call, std::string_view name) {
  return call.choice_attr(name, {"bilinear", "nearest"}) == "bilinear" ? image::Interpolation::Bilinear
                                                                       : image::Interpolation::Nearest;
}

/// TensorFlow steps from the first edge, so rounding can take the last sample past the image.
Tensor box_coordinates(const Tensor& boxes, int axis, std::int64_t size, std::int64_t count) {
  const Tensor from = slice_axis(boxes, 1, axis, 1), to = slice_axis(boxes, 1, axis + 2, 1);
  if (count == 1) return (from + to) * 0.5F * (size - 1);
  const Tensor step = (to - from) * (size - 1) / (count - 1);
  return from * (size - 1) + range(0, static_cast<double>(count)) * step;
}

Tensor crop_and_resize_op(OpCall& call) {
  const Tensor images = cast(with_rank(call[0], 4), DType::Float32);
  const Tensor numbers = in_range({call.node().op}, with_rank(call[2], 1), images.dim(0), 0, "box index");
  const Tensor boxes = ensure_shape(call[1], {numbers.size(), 4});
  const Ints size = integers_of(ensure_shape(call[3], {2}));
  if (std::min(size[0], size[1]) < 1) fail("the size of a crop must be positive, and is {}", size);
  const Tensor y = expand_dims(box_coordinates(boxes, 0, images.dim(1), size[0]), 2);
  const Tensor x = expand_dims(box_coordinates(boxes, 1, images.dim(2), size[1]), 1);
  const image::PixelReader reader{images, with_trailing_ones(numbers, 3)};
  return where(expand_dims(reader.contains(y, x), -1), reader.sample(y, x, interpolation_attr(call, "method")),
               call.float_attr("extrapolation_value"));
}

Tensor projective_transform_op(OpCall& call) {
  using image::FillMode;
  const FillMode mode = call.enum_attr<FillMode>("fill_mode", {{"CONSTANT", FillMode::Constant},
                                                               {"REFLECT", FillMode::Reflect},
                                                               {"WRAP", FillMode::Wrap},
                                                               {"NEAREST", FillMode::Nearest}});
  const image::Interpolation interpolation = interpolation_attr(call, "interpolation");
  const bool blends = interpolation == image::Interpolation::Bilinear;
  const Tensor fill_value = cast(call.count() > 3 ? call[3] : Tensor(0), call[0].dtype());
  return cast(image::transform(blends ? cast(call[0], DType::Float32) : call[0], call[1],
                               {.interpolation = interpolation,
                                .fill_mode = mode,
                                .fill_value = static_cast<float>(reals_of(ensure_shape(fill_value, {}))[0]),
                                .output_size = call.ints(2),
                                .round_away_from_zero = true}),
              call[0].dtype());
}

using image::from_hsv;
using image::three_channels;
using image::to_hsv;

Tensor hsv_to_rgb_op(const Tensor& x) {
  const Tensors hsv = three_channels(x);
  return from_hsv(hsv[0], hsv[1] * hsv[2], hsv[2]);
}

Tensor adjust_hue_op(const Tensor& x, const Tensor& delta) {
  const Tensors hsv = to_hsv(x);
  return from_hsv(mod(hsv[0] + delta, 1.0F), hsv[2] - min(x, -1, true), hsv[2]);
}

Tensor adjust_saturation_op(const Tensor& x, const Tensor& factor) {
  const Tensors hsv = to_hsv(x);
  return from_hsv(hsv[0], clip_by_value(hsv[1] * factor, 0, 1) * hsv[2], hsv[2]);
}

Tensor adjust_contrast_op(const Tensor& x, const Tensor& factor) {
  const Tensor average = mean(x, {-3, -2}, true);
  return (x - average) * factor + average;
}

}  // namespace

OpDefs image_ops() {
  static constexpr OpDef kOps[] = {
      {"ResizeArea",
       +[](OpCall& call) {
         return image::resize_area(cast(call[0], DType::Float32), call.ints(1), call.bool_attr("align_corners"));
       }},
      {"ResizeBicubic", resize_op<image::resize_bicubic>},
      {"ResizeBilinear", resize_op<image::resize_bilinear>},
      {"ResizeNearestNeighbor", resize_op<image::resize_nearest_neighbor>},
      {"ScaleAndTranslate", scale_and_translate_op},
      {"CropAndResize", crop_and_resize_op},
      {"ImageProjectiveTransformV2 ImageProjectiveTransformV3", projective_transform_op},
      {"AdjustContrastv2", adjust_contrast_op},
      {"AdjustHue", adjust_hue_op},
      {"AdjustSaturation", adjust_saturation_op},
      {"HSVToRGB", hsv_to_rgb_op},
      {"RGBToHSV", +[](const Tensor& x) { return concat(to_hsv(x), -1); }},
  };
  return kOps;
}

}  // namespace weft::tf
