#include <cmath>
#include <numbers>

#include "graph_model/ops/common.h"
#include "graph_model/run/op_call.h"
#include "ops/index_check.h"
#include "ops/pixel_reader.h"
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

/// For each output position along one axis, the inputs that it reads, padded with -1, and their weights.
struct Spans {
  std::int64_t width;
  std::vector<std::int32_t> sources;
  std::vector<float> weights;
};

Spans sampling_spans(const OpCall& call, std::int64_t inputs, std::int64_t outputs, float scale, float shift) {
  if (!(scale > 0) || !std::isfinite(1 / scale + scale + shift))
    fail("the scale {} or the translation {} is not valid", scale, shift);
  const SamplingKernel kernel = sampling_kernel(call);
  const float step = 1 / scale;
  const float stretch = call.bool_attr("antialias") ? std::max(step, 1.0F) : 1,
              reach = static_cast<float>(kernel.radius) * stretch;
  const auto width = static_cast<std::int64_t>(std::min(2.0 * std::ceil(reach) + 2, static_cast<double>(inputs)));
  require_room(outputs, width * static_cast<std::int64_t>(sizeof(float)));
  Spans spans{width, std::vector<std::int32_t>(outputs * width, -1), std::vector<float>(outputs * width)};
  for (std::int64_t output = 0; output < outputs && inputs > 0; ++output) {
    const float centre = (static_cast<float>(output) + 0.5F) * step - step * shift;
    if (!(centre >= 0 && centre <= static_cast<float>(inputs))) continue;
    const auto inside = [&](double at) {
      return static_cast<std::int64_t>(std::clamp(at, 0.0, static_cast<double>(inputs - 1)));
    };
    const std::int64_t first = inside(std::ceil(centre - reach - 0.5F));
    const std::int64_t count = std::min(inside(std::floor(centre + reach - 0.5F)) + 1 - first, width);
    float* row = &spans.weights[output * width];
    float total = 0;
    for (std::int64_t i = 0; i < count; ++i) {
      spans.sources[output * width + i] = static_cast<std::int32_t>(first + i);
      total += row[i] =
          static_cast<float>(kernel.weight(std::abs((static_cast<float>(first + i) + 0.5F - centre) * (1 / stretch))));
    }
    for (std::int64_t i = 0; i < count && total != 0; ++i) row[i] /= total;
  }
  return spans;
}

/// Along axis 1. A product with one matrix would be simpler, but would spread a NaN over its whole column.
Tensor resampled_rows(const Tensor& x, const Spans& spans, std::int64_t outputs) {
  const Tensor sources = tensor(spans.sources, {outputs, spans.width});
  const Tensor weights = tensor(spans.weights, {outputs, 1, spans.width});
  const Tensor rows = reshape(x, {x.dim(0), x.dim(1), x.dim(2) * x.dim(3)});
  // A few taps at a time, so that what is gathered is no larger than the input or the result.
  const std::int64_t most = std::max<std::int64_t>(x.dim(1) / std::max<std::int64_t>(outputs, 1), 1);
  Tensor total = zeros({x.dim(0), outputs, 1, rows.dim(2)});
  for (std::int64_t first = 0; first < spans.width; first += most) {
    const std::int64_t count = std::min(most, spans.width - first);
    const Tensor taps = gather(rows, slice_axis(sources, 1, first, count), 1, 0, OutOfRange::Zero);
    const Tensor shares = slice_axis(weights, 2, first, count);
    total += count == 1 ? shares * taps : matmul(shares, taps);
  }
  return reshape(total, x.shape().with(1, outputs));
}

Tensor scale_and_translate_op(OpCall& call) {
  Tensor x = cast(with_rank(call[0], 4), DType::Float32);
  const Ints size = integers_of(ensure_shape(call[1], {2}));
  const std::vector<float> scale = ensure_shape(call[2], {2}).to_vector();
  const std::vector<float> shift = ensure_shape(call[3], {2}).to_vector();
  for (const int axis : {0, 1}) {
    const Spans spans = sampling_spans(call, x.dim(1), size[axis], scale[axis], shift[axis]);
    x = swap_axes(resampled_rows(x, spans, size[axis]), 1, 2);
  }
  return x;
}

image::Interpolation interpolation_attr(const OpCall& call, std::string_view name) {
  return call.choice_attr(name, {"bilinear", "nearest"}) == 0 ? image::Interpolation::Bilinear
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
  const int mode = call.choice_attr("fill_mode", {"CONSTANT", "REFLECT", "WRAP", "NEAREST"});
  const image::Interpolation interpolation = interpolation_attr(call, "interpolation");
  const bool blends = interpolation == image::Interpolation::Bilinear;
  const Tensor fill_value = cast(call.count() > 3 ? call[3] : Tensor(0), call[0].dtype());
  return cast(image::transform(blends ? cast(call[0], DType::Float32) : call[0], call[1],
                               {.interpolation = interpolation,
                                .fill_mode = static_cast<image::FillMode>(mode),
                                .fill_value = static_cast<float>(reals_of(ensure_shape(fill_value, {}))[0]),
                                .output_size = call.ints(2),
                                .round_away_from_zero = true}),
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
