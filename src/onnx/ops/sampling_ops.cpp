// Ops that read images at positions which the model computes, and that choose among boxes.
#include <cmath>

#include "onnx/ops/window_geometry.h"
#include "ops/arguments.h"
#include "runner/sampling.h"
#include "runner/suppression.h"
#include "weft/engine.h"
#include "weft/limits.h"
#include "weft/ops.h"

namespace weft::onnx {
namespace {

runner::SampleTaps cubic_taps(const Tensor& positions) {
  constexpr float kA = -0.75F;
  const auto near = [](const Tensor& d) { return (d * (kA + 2) - (kA + 3)) * d * d + 1; };
  const auto far = [](const Tensor& d) { return (((d - 5) * d + 8) * d - 4) * kA; };
  const Tensor low = floor(positions), t = positions - low;
  const auto at = [&](int shift) { return cast(low + shift, DType::Int32); };
  return {{at(-1), far(t + 1)}, {at(0), near(t)}, {at(1), near(1 - t)}, {at(2), far(2 - t)}};
}

/// The mirrors stand at the centres of the outer pixels if `align_corners`, and otherwise at their edges.
Tensor reflected_index(const Tensor& index, std::int64_t size, bool align_corners) {
  const std::int64_t period = checked_int32({}, std::max<std::int64_t>(2 * (align_corners ? size - 1 : size), 1));
  const Tensor place = index % period;
  return where(place < size, place, period - (align_corners ? 0 : 1) - place);
}

Tensor grid_sample_op(OpCall& call) {
  const Tensor& x = call[0];
  const Ints sizes = spatial_sizes(x);
  const Shape expected = Shape{x.dim(0)}.append(Ints::filled(sizes.size(), -1)).append(std::ssize(sizes));
  const Tensors coordinates = unstack(ensure_shape(call[1], expected), -1);
  const std::string_view mode = call.string_attr("mode"), padding = call.string_attr("padding_mode");
  const bool align_corners = call.bool_attr("align_corners");
  std::vector<runner::SampleTaps> axes;
  for (const std::int64_t size : sizes) {
    // The grid lists the last axis first.
    const Tensor from_start = coordinates[sizes.size() - 1 - axes.size()] + 1;
    const Tensor positions = align_corners ? from_start / 2 * (size - 1) : (from_start * size - 1) / 2;
    runner::SampleTaps taps = mode == "nearest" ? runner::SampleTaps{{cast(round(positions), DType::Int32), 1.0F}}
                              : mode.ends_with("cubic") ? cubic_taps(positions)
                                                        : runner::linear_taps(positions);
    for (runner::SampleTap& tap : taps) {
      if (padding == "border") tap.index = minimum(maximum(tap.index, 0), size - 1);
      if (padding == "reflection") tap.index = reflected_index(tap.index, size, align_corners);
    }
    axes.push_back(std::move(taps));
  }
  return channels_first(cast(runner::sample(channels_last(x), axes), x.dtype()));
}

Tensor affine_grid_op(OpCall& call) {
  const Shape size = call.ints(1);
  if (size.rank() != 4 && size.rank() != 5) fail("the size must have 4 or 5 values, and is {}", size);
  const Shape image = size.drop_first(2);
  const int axes = image.rank();
  const Tensor theta = ensure_shape(call[0], {size[0], axes, axes + 1});
  const bool align_corners = call.bool_attr("align_corners");
  const Tensors columns =
      unstack(reshape(theta, Shape{size[0]}.append(Ints::filled(axes, 1)).append({axes, axes + 1})), -1);
  Tensor grid = columns[axes];
  for (int axis = 0; axis < axes; ++axis) {
    const auto count = static_cast<double>(image[axis]);
    const Tensor centres =
        generate<double>(Shape{image[axis]}.append(Ints::filled(axes - axis, 1)), [&](std::int64_t i) {
          const auto twice = static_cast<double>(2 * i);
          return (align_corners ? twice / std::max(count - 1, 1.0) : (twice + 1) / count) - 1;
        });
    grid += cast(centres, theta.dtype()) * columns[axes - 1 - axis];
  }
  return grid;
}

/// The samples of one region along one axis.
class RegionAxis {
 public:
  struct Sample {
    std::int64_t low, high;
    /// Both are 0 outside the image.
    float low_weight, high_weight;
  };

  RegionAxis(float start, float end, std::int64_t bins, std::int64_t size, float ratio, bool half_pixel)
      : start_(start - (half_pixel ? 0.5F : 0)),
        bin_((half_pixel ? end - start : std::max(end - start, 1.0F)) / static_cast<float>(bins)),
        size_(size),
        per_bin_(ratio > 0 ? ratio : std::max(std::ceil(bin_), 0.0F)) {}

  float per_bin() const { return per_bin_; }
  Sample sample(std::int64_t bin, std::int64_t i) const {
    const float at = start_ + static_cast<float>(bin) * bin_ + (static_cast<float>(i) + 0.5F) * bin_ / per_bin_;
    if (!(at >= -1 && at <= static_cast<float>(size_))) return {};
    const float inside = std::clamp(at, 0.0F, static_cast<float>(size_ - 1));
    const std::int64_t low = std::min(static_cast<std::int64_t>(inside), size_ - 1);
    const float fraction = inside - static_cast<float>(low);
    return {low, std::min(low + 1, size_ - 1), 1 - fraction, fraction};
  }

 private:
  float start_, bin_;
  std::int64_t size_;
  float per_bin_;
};

/// The maximum is over the weighted pixels, and not over the interpolated samples, as ONNX defines it.
void pool_region_bin(const float* image, std::int64_t width, const RegionAxis& rows, const RegionAxis& columns,
                     std::pair<std::int64_t, std::int64_t> bin, bool takes_max, std::span<float> out) {
  const auto down = static_cast<std::int64_t>(rows.per_bin()), across = static_cast<std::int64_t>(columns.per_bin());
  std::ranges::fill(out, takes_max && down * across > 0 ? -INFINITY : 0.0F);
  const auto add = [&](std::int64_t row, std::int64_t column, float weight) {
    const float* pixel = image + (row * width + column) * out.size();
    for (std::size_t c = 0; c < out.size(); ++c) {
      out[c] = takes_max ? std::max(out[c], weight * pixel[c]) : out[c] + weight * pixel[c];
    }
  };
  const float share = takes_max ? 1 : 1 / static_cast<float>(std::max<std::int64_t>(down * across, 1));
  for (std::int64_t i = 0; i < down * across; ++i) {
    const RegionAxis::Sample y = rows.sample(bin.first, i / across), x = columns.sample(bin.second, i % across);
    add(y.low, x.low, y.low_weight * x.low_weight * share);
    add(y.low, x.high, y.low_weight * x.high_weight * share);
    add(y.high, x.low, y.high_weight * x.low_weight * share);
    add(y.high, x.high, y.high_weight * x.high_weight * share);
  }
}

/// (images, scaled boxes, the image of each box, {sampling ratio, half pixel, max}), with the channels last.
void align_regions(std::span<const HostArray> inputs, HostArray& output) {
  enum : std::uint8_t { SamplingRatio, HalfPixel, TakesMax };
  const Check check{"RoiAlign"};
  const Shape &images = inputs[0].shape, &shape = output.shape;
  const std::span<const float> settings = inputs[3].data();
  float* out = output.mutable_data().data();
  for (std::int64_t region = 0; region < shape[0]; ++region) {
    const float* box = &inputs[1].data()[4 * region];
    const std::int32_t index = inputs[2].data<std::int32_t>()[region];
    check(index >= 0 && index < images[0], "batch index {} is outside {}", index, images[0]);
    const RegionAxis rows(box[1], box[3], shape[1], images[1], settings[SamplingRatio], settings[HalfPixel] != 0);
    const RegionAxis columns(box[0], box[2], shape[2], images[2], settings[SamplingRatio], settings[HalfPixel] != 0);
    const double samples =
        (rows.per_bin() + 1.0) * (columns.per_bin() + 1.0) * static_cast<double>(shape[1] * shape[2]);
    check(samples <= static_cast<double>(limits().image_pixels), "box {} needs more samples than limits().image_pixels",
          region);
    const float* image = &inputs[0].data()[index * images.drop_first(1).elements()];
    for (std::int64_t bin = 0; bin < shape[1] * shape[2]; ++bin, out += shape[3]) {
      pool_region_bin(image, images[2], rows, columns, {bin / shape[2], bin % shape[2]}, settings[TakesMax] != 0,
                      std::span(out, shape[3]));
    }
  }
}

/// A box's size decides how many samples it takes, so this is a loop on the host.
Tensor roi_align_op(OpCall& call) {
  static const HostOp align = host_op("RoiAlign", align_regions);
  const Tensor x = as_float32({}, of_rank(call[0], 4, "the input")), boxes = ensure_shape(call[1], {-1, 4});
  const Shape shape{boxes.dim(0), call.small_attr("output_height"), call.small_attr("output_width"), x.dim(1)};
  if (shape[1] < 1 || shape[2] < 1 || x.size() == 0)
    fail("it cannot take bins of {} by {} from {}", shape[1], shape[2], x.shape());
  const bool half_pixel =
      call.enum_attr<bool>("coordinate_transformation_mode", {{"output_half_pixel", false}, {"half_pixel", true}});
  const Tensor settings = tensor({static_cast<float>(call.small_attr("sampling_ratio")), half_pixel ? 1.0F : 0.0F,
                                  call.string_attr("mode") == "max" ? 1.0F : 0.0F});
  const Tensor indices = as_indices({}, "batch_indices", ensure_shape(call[2], {shape[0]}));
  return channels_first(
      align({channels_last(x), as_float32({}, boxes) * call.float_attr("spatial_scale"), indices, settings}, shape,
            DType::Float32));
}

Tensor non_max_suppression_op(OpCall& call) {
  enum : std::uint8_t { Boxes, Scores, MaxBoxesPerClass, IouThreshold, ScoreThreshold };
  Tensor boxes = ensure_shape(call[Boxes], {-1, -1, 4});
  const std::int64_t batch = boxes.dim(0), count = checked_int32({}, boxes.dim(1));
  const Tensor scores = ensure_shape(call[Scores], {batch, -1, count});
  if (call.bool_attr("center_point_box")) {
    const Tensors parts = split(boxes, 2, 2);
    boxes = concat({parts[0] - parts[1] / 2, parts[0] + parts[1] / 2}, 2);
  }
  const auto threshold = [&](int input, float fallback) {
    return call.has(input) ? static_cast<float>(call.number(input)) : fallback;
  };
  const image::NmsOptions options{call.has(MaxBoxesPerClass) ? call.integer(MaxBoxesPerClass) : 0,
                                  threshold(IouThreshold, 0), threshold(ScoreThreshold, -INFINITY)};
  if (!(options.iou_threshold >= 0 && options.iou_threshold <= 1))
    fail("iou_threshold must be in [0, 1], and is {}", options.iou_threshold);
  // The boxes and the scores usually come from one network. Evaluating them together runs it once.
  evaluate({boxes, scores});
  Ints picks;
  for (std::int64_t row = 0; row * count < scores.size(); ++row) {
    const float* corners = &boxes.data()[row / scores.dim(1) * count * 4];
    for (const runner::ScoredBox& pick :
         runner::suppress_boxes(corners, scores.data().subspan(row * count, count), options)) {
      for (const std::int64_t value : {row / scores.dim(1), row % scores.dim(1), std::int64_t{pick.index}})
        picks.push_back(value);
    }
  }
  return int64_tensor(picks, {std::ssize(picks) / 3, 3});
}

}  // namespace

OpDefs sampling_ops() {
  static constexpr OpDef kOps[] = {
      {"AffineGrid", {20}, 2, "align_corners=0|1", affine_grid_op},
      {"GridSample",
       {16},
       2,
       "align_corners=0|1 mode=linear|bilinear|nearest|cubic|bicubic padding_mode=zeros|border|reflection",
       grid_sample_op},
      {"NonMaxSuppression", {10}, 5, "center_point_box=0|1", non_max_suppression_op},
      {"RoiAlign",
       {10, 15},
       3,
       "mode=avg|max output_height=1 output_width=1 sampling_ratio=0 spatial_scale=1",
       roi_align_op},
      {"RoiAlign",
       {16},
       3,
       "coordinate_transformation_mode=half_pixel|output_half_pixel mode=avg|max output_height=1 output_width=1 "
       "sampling_ratio=0 spatial_scale=1",
       roi_align_op},
  };
  return kOps;
}

}  // namespace weft::onnx
