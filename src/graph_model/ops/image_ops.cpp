#include <cmath>
#include <numbers>

#include "graph_model/ops/common.h"
#include "graph_model/run/op_call.h"
#include "weft/image_io.h"
#include "weft/ops/creation.h"
#include "weft/ops/image.h"
#include "weft/ops/linalg.h"
#include "weft/ops/logic.h"
#include "weft/ops/math.h"
#include "weft/ops/reduce.h"

namespace weft::tf {
namespace {

template <Tensor (*Resize)(const Tensor&, const Ints&, const image::ResizeOptions&)>
Tensor resize_op(OpCall& call) {
  return Resize(
      call[0], call.ints(1),
      {.align_corners = call.bool_attr("align_corners"), .half_pixel_centers = call.bool_attr("half_pixel_centers")});
}

struct SamplingKernel {
  double radius;
  /// Takes a distance, which is not negative.
  double (*weight)(double);
};

template <int Radius>
double lanczos_weight(double x) {
  if (x <= 1e-3 || x > Radius) return x > Radius ? 0 : 1;
  const double angle = std::numbers::pi * x;
  return Radius * std::sin(angle) * std::sin(angle / Radius) / (angle * angle);
}

SamplingKernel sampling_kernel(const OpCall& call) {
  constexpr SamplingKernel kKernels[] = {
      {3, lanczos_weight<3>},
      {1, lanczos_weight<1>},
      {5, lanczos_weight<5>},
      {1.5, [](double x) { return x < 1.5 ? std::exp(-2 * x * x) : 0; }},
      {1, [](double x) { return x < 0.5    ? 1
                                : x == 0.5 ? 0.5
                                           : 0; }},
      {1, [](double x) { return std::max(1 - x, 0.0); }},
      {2, [](double x) { return x >= 2   ? 0
                                : x >= 1 ? ((2.5 - x / 2) * x - 4) * x + 2
                                         : (1.5 * x - 2.5) * x * x + 1; }},
      {2,
       [](double x) {
         return (x >= 2 ? 0 : x >= 1 ? ((36 - 7 * x) * x - 60) * x + 32 : (21 * x - 36) * x * x + 16) / 18;
       }},
  };
  return kKernels[call.choice_attr("kernel_type", {"lanczos3", "lanczos1", "lanczos5", "gaussian", "box", "triangle",
                                                   "keyscubic", "mitchellcubic"})];
}

/// [outputs, inputs]: what each input position adds to each output position along one axis.
Tensor sampling_weights(const OpCall& call, std::int64_t inputs, std::int64_t outputs, float scale, float shift) {
  if (!(scale > 0) || !std::isfinite(1 / scale + scale + shift))
    fail("the scale {} or the translation {} is not valid", scale, shift);
  require_room(outputs, inputs * static_cast<std::int64_t>(sizeof(float)));
  const SamplingKernel kernel = sampling_kernel(call);
  const float step = 1 / scale;
  const double width = call.bool_attr("antialias", true) ? std::max(step, 1.0F) : 1;
  std::vector<float> weights(outputs * inputs);
  for (std::int64_t output = 0; output < outputs && inputs > 0; ++output) {
    const double centre = (static_cast<float>(output) + 0.5F) * step - step * shift;
    if (!(centre >= 0 && centre <= static_cast<double>(inputs))) continue;
    const auto inside = [&](double at) {
      return static_cast<std::int64_t>(std::clamp(at, 0.0, static_cast<double>(inputs - 1)));
    };
    const std::int64_t first = inside(std::ceil(centre - kernel.radius * width - 0.5));
    const std::int64_t last = inside(std::floor(centre + kernel.radius * width - 0.5));
    float* row = &weights[output * inputs];
    float total = 0;
    for (std::int64_t i = first; i <= last; ++i) {
      total += row[i] = static_cast<float>(kernel.weight(std::abs(static_cast<double>(i) + 0.5 - centre) / width));
    }
    for (std::int64_t i = first; i <= last && total != 0; ++i) row[i] /= total;
  }
  return tensor(weights, {outputs, inputs});
}

Tensor scale_and_translate_op(OpCall& call) {
  Tensor x = cast(with_rank(call[0], 4), DType::Float32);
  const std::vector<std::int32_t> size = ensure_shape(call[1], {2}).to_vector<std::int32_t>();
  const std::vector<float> scale = ensure_shape(call[2], {2}).to_vector();
  const std::vector<float> shift = ensure_shape(call[3], {2}).to_vector();
  for (const int axis : {1, 2}) {
    const Tensor weights = sampling_weights(call, x.dim(axis), size[axis - 1], scale[axis - 1], shift[axis - 1]);
    x = move_axis(matmul(move_axis(x, axis, -1), weights, false, true), -1, axis);
  }
  return x;
}

image::Interpolation interpolation_attr(const OpCall& call, std::string_view name) {
  return call.choice_attr(name, {"bilinear", "nearest"}) == 0 ? image::Interpolation::Bilinear
                                                              : image::Interpolation::Nearest;
}

Tensor crop_and_resize_op(OpCall& call) {
  return image::crop_and_resize(call[0], call[1], call[2], call.ints(3), interpolation_attr(call, "method"),
                                call.float_attr("extrapolation_value", 0.0F));
}

Tensor projective_transform_op(OpCall& call) {
  const int mode = call.choice_attr("fill_mode", {"CONSTANT", "REFLECT", "WRAP", "NEAREST"});
  return cast(image::transform(cast(call[0], DType::Float32), call[1],
                               {.interpolation = interpolation_attr(call, "interpolation"),
                                .fill_mode = static_cast<image::FillMode>(mode),
                                .fill_value = call.count() > 3 ? static_cast<float>(call.number(3)) : 0,
                                .output_size = call.ints(2)}),
              call[0].dtype());
}

Tensors three_channels(const Tensor& x) {
  if (x.dim(-1) != 3) fail("the image must have 3 channels, and has shape {}", x.shape());
  return split(x, 3, -1);
}

Tensors to_hsv(const Tensor& rgb) {
  const Tensors c = three_channels(rgb);
  const Tensor value = max(rgb, -1, true);
  const Tensor spread = value - min(rgb, -1, true);
  const Tensor sixths = where(equal(c[0], value), c[1] - c[2],
                              where(equal(c[1], value), c[2] - c[0] + spread * 2, c[0] - c[1] + spread * 4));
  const Tensor hue = div_no_nan(sixths, spread * 6);
  return {where(hue < 0.0F, hue + 1, hue), where(value > 0.0F, spread / value, 0.0F), value};
}

/// `chroma` is the saturation times the value.
Tensor from_hsv(const Tensor& hue, const Tensor& chroma, const Tensor& value) {
  const Tensor distance = abs(hue * 6 - tensor({3.0F, 2.0F, 4.0F}));
  const Tensor share = clip_by_value(distance * tensor({1.0F, -1.0F, -1.0F}) + tensor({-1.0F, 2.0F, 2.0F}), 0, 1);
  return value + chroma * (share - 1);
}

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

Tensor decode_image_op(OpCall& call) {
  const bool frames = call.is("DecodeGif") || (call.is("DecodeImage") && call.bool_attr("expand_animations", true));
  const Tensor pixels = io::decode_image(
      call.text(0),
      {.channels = call.small_attr("channels", 0), .expand_animations = frames, .ratio = call.small_attr("ratio", 1)});
  const DataType type = call.type_attr("dtype", DataType::Uint8);
  return type == DataType::Float ? pixels / 255.0F : type == DataType::Uint16 ? pixels * 257 : pixels;
}

}  // namespace

OpDefs image_ops() {
  static constexpr OpDef kOps[] = {
      {"ResizeArea",
       +[](OpCall& call) { return image::resize_area(call[0], call.ints(1), call.bool_attr("align_corners")); }},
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
      {"DecodeBmp DecodeGif DecodeImage DecodeJpeg DecodePng", decode_image_op},
  };
  return kOps;
}

}  // namespace weft::tf
