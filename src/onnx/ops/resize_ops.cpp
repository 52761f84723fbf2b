#include <cmath>

#include "core/numbers.h"
#include "core/sampling.h"
#include "onnx/ops/window_geometry.h"
#include "ops/arguments.h"
#include "weft/ops.h"

namespace weft::onnx {
namespace {

enum class ResizeKernel : std::uint8_t { Nearest, Linear, Cubic };
enum class ResizeGrid : std::uint8_t {
  HalfPixel,
  Symmetric,
  PyTorch,
  AlignCorners,
  Asymmetric,
  HalfPixelForNearest,
  Crop
};
/// `ByScale` is the rule of Upsample and of opset 10: round down when enlarging, and up when shrinking.
enum class NearestRounding : std::uint8_t { HalfDown, HalfUp, Floor, Ceil, ByScale };

struct ResizeSettings {
  ResizeKernel kernel;
  ResizeGrid grid = ResizeGrid::Asymmetric;
  NearestRounding rounding = NearestRounding::ByScale;
  double cubic_a = 0;
  bool antialias = false;
  bool exclude_outside = false;
  float extrapolation = 0;
};

struct ResizedAxis {
  std::int64_t input;
  std::int64_t output = input;
  double scale = 1;
  /// The part of the input that a crop covers.
  double start = 0;
  double end = 1;

  bool changes() const { return output != input || scale != 1 || start != 0 || end != 1; }
};

/// Where output `i` lies in the input. Nearest neighbours are found in float32, so that ties fall as in ONNX Runtime.
template <class Real>
Real source_position(ResizeGrid grid, const ResizedAxis& axis, std::int64_t i) {
  const auto at = static_cast<Real>(i), scale = static_cast<Real>(axis.scale), half = Real{0.5};
  const auto input = static_cast<Real>(axis.input), output = static_cast<Real>(axis.output);
  const auto start = static_cast<Real>(axis.start), end = static_cast<Real>(axis.end);
  switch (grid) {
    case ResizeGrid::HalfPixel:
      return (at + half) / scale - half;
    case ResizeGrid::Symmetric:
      return input / 2 * (1 - output / (scale * input)) + (at + half) / scale - half;
    case ResizeGrid::PyTorch:
      return output > 1 ? (at + half) / scale - half : 0;
    case ResizeGrid::AlignCorners:
      return output > 1 ? at * (input - 1) / (output - 1) : 0;
    case ResizeGrid::Asymmetric:
      return at / scale;
    case ResizeGrid::HalfPixelForNearest:
      return (at + half) / scale;
    case ResizeGrid::Crop:
      return output > 1 ? start * (input - 1) + at * (end - start) * (input - 1) / (output - 1)
                        : (start + end) * (input - 1) / 2;
  }
  return 0;
}

class Resizer {
 public:
  Resizer(const ResizeSettings& settings, std::vector<ResizedAxis> axes)
      : settings_(settings), axes_(std::move(axes)) {}

  Tensor resize(const Tensor& x) {
    Shape shape;
    for (const ResizedAxis& axis : axes_) shape.push_back(axis.output);
    require_within_limit(shape, x.dtype());
    if (shape.elements() == 0) return zeros(shape, x.dtype());
    if (x.size() == 0) fail("the input {} has no elements", x.shape());
    if (x.rank() < 3 || axes_[0].changes() || axes_[1].changes()) return resize_in_place(x);
    std::rotate(axes_.begin() + 1, axes_.begin() + 2, axes_.end());
    return channels_first(resize_in_place(channels_last(x)));
  }

 private:
  Tensor resize_in_place(const Tensor& x) const {
    if (Tensor y = resize_with_kernel(x); y.defined()) return y;
    const bool picks = settings_.kernel == ResizeKernel::Nearest;
    Tensor y = picks ? x : as_float({}, x);
    for (int axis = 0; axis < x.rank(); ++axis) {
      if (!axes_[axis].changes()) continue;
      const auto nearest = [&](std::int64_t i) { return nearest_source(axes_[axis], i); };
      y = picks ? gather(y, generate<std::int32_t>({axes_[axis].output}, nearest), axis, 0, OutOfRange::Zero)
                : blend(y, axis);
    }
    for (int axis = 0; axis < x.rank() && settings_.grid == ResizeGrid::Crop; ++axis) y = extrapolate(y, axis);
    if (y.dtype() == x.dtype()) return y;
    return cast(
        clip_by_value(round(y), static_cast<double>(lowest_of(x.dtype())), static_cast<double>(highest_of(x.dtype()))),
        x.dtype());
  }

  /// Undefined unless the back ends' own resize reads the same pixels.
  Tensor resize_with_kernel(const Tensor& x) const {
    if (x.dtype() != DType::Float32 || x.rank() < 3 || x.rank() > 4 || axes_[0].changes() || axes_.back().changes() ||
        settings_.kernel == ResizeKernel::Cubic || settings_.grid == ResizeGrid::Crop) {
      return {};
    }
    const ResizeMode mode = settings_.kernel == ResizeKernel::Nearest ? ResizeMode::Nearest : ResizeMode::Bilinear;
    const ResizedAxis rows = x.rank() == 4 ? axes_[1] : ResizedAxis{1}, columns = axes_[x.rank() - 2];
    for (const ResizeAttrs& attrs : {ResizeAttrs{mode}, ResizeAttrs{mode, false, true}, ResizeAttrs{mode, true}}) {
      if (!samples_alike(attrs, rows) || !samples_alike(attrs, columns)) continue;
      const auto resize = mode == ResizeMode::Nearest ? image::resize_nearest_neighbor : image::resize_bilinear;
      const Tensor y = resize(x.rank() == 4 ? x : expand_dims(x, 1), {rows.output, columns.output},
                              {attrs.align_corners, attrs.half_pixel_centers});
      return x.rank() == 4 ? y : squeeze(y, 1);
    }
    return {};
  }

  bool samples_alike(const ResizeAttrs& attrs, const ResizedAxis& axis) const {
    if (settings_.antialias && axis.scale < 1) return false;
    const auto last = static_cast<double>(axis.input - 1);
    for (std::int64_t i = 0; i < axis.output; ++i) {
      const auto [low, high, fraction] = resize_tap(attrs, i, axis.input, axis.output);
      const auto wanted = !axis.changes() ? static_cast<double>(i)
                          : attrs.mode == ResizeMode::Nearest
                              ? static_cast<double>(nearest_source(axis, i))
                              : std::clamp(source_position<double>(settings_.grid, axis, i), 0.0, last);
      // A scale is a float32, so it places a pixel no better than this.
      if (std::abs(static_cast<double>(low) + fraction - wanted) > std::min(0x1p-23 * (wanted + 1), 0.01)) return false;
    }
    return true;
  }

  std::int64_t nearest_source(const ResizedAxis& axis, std::int64_t i) const {
    const double at = source_position<float>(settings_.grid, axis, i);
    const NearestRounding rounding = settings_.rounding;
    const bool rounds_up =
        rounding == NearestRounding::Ceil || (rounding == NearestRounding::ByScale && axis.scale < 1);
    const double whole = rounding == NearestRounding::HalfDown ? std::ceil(at - 0.5)
                         : rounding == NearestRounding::HalfUp ? std::floor(at + 0.5)
                         : rounds_up                           ? std::ceil(at)
                                                               : std::floor(at);
    return whole > 0 ? static_cast<std::int64_t>(std::min(whole, static_cast<double>(axis.input - 1))) : 0;
  }

  double kernel_weight(double distance) const {
    const double a = settings_.cubic_a;
    if (settings_.kernel == ResizeKernel::Linear) return std::max(1 - distance, 0.0);
    if (distance <= 1) return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
    return distance < 2 ? (((distance - 5) * distance + 8) * distance - 4) * a : 0;
  }

  /// Each output is a weighted mean of a run of inputs. Against aliasing, the kernel widens as the image shrinks.
  Tensor blend(const Tensor& x, int position) const {
    const ResizedAxis& axis = axes_[position];
    const double narrowing = settings_.antialias ? std::min(axis.scale, 1.0) : 1;
    const double reach = (settings_.kernel == ResizeKernel::Linear ? 1 : 2) / narrowing;
    const auto taps = 2 * static_cast<std::int64_t>(std::ceil(reach));
    require_within_limit({axis.output, taps}, DType::Float64);
    std::vector<std::int32_t> sources;
    std::vector<double> weights;
    for (std::int64_t i = 0; i < axis.output; ++i) {
      // A crop's positions outside the input are replaced later.
      const double at =
          std::fmin(std::fmax(source_position<double>(settings_.grid, axis, i), -1), static_cast<double>(axis.input));
      const std::int64_t first = static_cast<std::int64_t>(std::floor(at)) + 1 - taps / 2;
      double total = 0;
      for (std::int64_t source = first; source < first + taps; ++source) {
        const std::int64_t inside = std::clamp<std::int64_t>(source, 0, axis.input - 1);
        const bool is_left_out = settings_.exclude_outside && inside != source;
        total += weights.emplace_back(
            is_left_out ? 0 : kernel_weight(std::abs(static_cast<double>(source) - at) * narrowing));
        // A pixel without weight is not read, so that a NaN in it does not spread.
        sources.push_back(weights.back() != 0 ? static_cast<std::int32_t>(inside) : -1);
      }
      for (double& weight : std::span(weights).last(taps)) weight /= total;
    }
    const Shape table{axis.output, taps};
    const Shape aligned = table.append(Ints::filled(x.rank() - 1 - position, 1));
    const Tensor factors = x.dtype() == DType::Float64
                               ? tensor(weights, aligned)
                               : generate<float>(aligned, [&](std::int64_t i) { return weights[i]; });
    return sum(gather(x, tensor(sources, table), position, 0, OutOfRange::Zero) * factors, position + 1);
  }

  Tensor extrapolate(const Tensor& y, int position) const {
    const ResizedAxis& axis = axes_[position];
    if (!axis.changes()) return y;
    const Tensor inside =
        generate<bool>(Shape{axis.output}.append(Ints::filled(y.rank() - 1 - position, 1)), [&](std::int64_t i) {
          const auto at = source_position<float>(ResizeGrid::Crop, axis, i);
          return at >= 0 && at <= static_cast<float>(axis.input - 1);
        });
    return where(inside, y, cast(settings_.extrapolation, y.dtype()));
  }

  ResizeSettings settings_;
  std::vector<ResizedAxis> axes_;
};

ResizeKernel kernel_attr(const OpCall& call) {
  using enum ResizeKernel;
  return call.enum_attr<ResizeKernel>("mode", {{"nearest", Nearest}, {"linear", Linear}, {"cubic", Cubic}});
}

ResizeGrid grid_attr(const OpCall& call) {
  using enum ResizeGrid;
  return call.enum_attr<ResizeGrid>("coordinate_transformation_mode", {{"half_pixel", HalfPixel},
                                                                       {"half_pixel_symmetric", Symmetric},
                                                                       {"pytorch_half_pixel", PyTorch},
                                                                       {"align_corners", AlignCorners},
                                                                       {"asymmetric", Asymmetric},
                                                                       {"tf_half_pixel_for_nn", HalfPixelForNearest},
                                                                       {"tf_crop_and_resize", Crop}});
}

NearestRounding rounding_attr(const OpCall& call) {
  using enum NearestRounding;
  return call.enum_attr<NearestRounding>(
      "nearest_mode",
      {{"round_prefer_floor", HalfDown}, {"round_prefer_ceil", HalfUp}, {"floor", Floor}, {"ceil", Ceil}});
}

std::vector<ResizedAxis> unchanged_axes(const Tensor& x) {
  std::vector<ResizedAxis> axes;
  for (const std::int64_t size : x.shape()) axes.push_back({checked_int32({}, size)});
  return axes;
}

void require_one_each(std::string_view name, std::size_t given, std::size_t wanted) {
  if (given != wanted) fail("{} has {} values, where {} are needed", name, given, wanted);
}

void scale_axes(std::vector<ResizedAxis>& axes, const Ints& chosen, const std::vector<double>& scales,
                ResizeGrid grid) {
  require_one_each("scales", scales.size(), chosen.size());
  for (std::size_t i = 0; i < chosen.size(); ++i) {
    ResizedAxis& axis = axes[chosen[i]];
    const float length = static_cast<float>(scales[i]) * static_cast<float>(axis.input);
    if (!(scales[i] > 0 && length < 0x1p31F)) fail("a size of {} cannot be scaled by {}", axis.input, scales[i]);
    axis.scale = scales[i];
    axis.output = scales[i] == 1 ? axis.input : static_cast<std::int64_t>(length);
    if (grid == ResizeGrid::AlignCorners && length - std::floor(length) > 0x1p-22F * length) {
      fail(
          "align_corners is not supported with a scale of {} for a size of {}: runtimes differ where that gives no "
          "whole number. Give sizes instead",
          static_cast<float>(scales[i]), axis.input);
    }
  }
}

void size_axes(std::vector<ResizedAxis>& axes, const Ints& chosen, const Ints& sizes, std::string_view policy) {
  require_one_each("sizes", sizes.size(), chosen.size());
  std::vector<double> scales;
  for (std::size_t i = 0; i < chosen.size(); ++i) {
    ResizedAxis& axis = axes[chosen[i]];
    if (sizes[i] < 0) fail("the sizes {} are negative", sizes);
    axis.output = checked_int32({}, sizes[i]);
    axis.scale =
        scales.emplace_back(axis.input == 0 ? 1 : static_cast<double>(axis.output) / static_cast<double>(axis.input));
  }
  if (policy == "stretch") return;
  const double shared = policy == "not_larger" ? std::ranges::min(scales) : std::ranges::max(scales);
  for (const std::int64_t index : chosen) {
    axes[index].scale = shared;
    axes[index].output = checked_int32({}, std::llround(shared * static_cast<double>(axes[index].input)));
  }
}

Tensor resize_op(OpCall& call) {
  enum : std::uint8_t { X, Roi, Scales, Sizes };
  const Tensor& x = call[X];
  const ResizeSettings settings{kernel_attr(call),
                                grid_attr(call),
                                rounding_attr(call),
                                call.float_attr("cubic_coeff_a"),
                                call.bool_attr("antialias"),
                                call.bool_attr("exclude_outside"),
                                call.float_attr("extrapolation_value")};
  Ints chosen = call.has_attr("axes") ? call.ints_attr("axes") : Ints::sequence(x.rank());
  for (std::int64_t& axis : chosen) axis = Check{}.axis(axis, x.rank());
  std::vector<ResizedAxis> axes = unchanged_axes(x);
  const auto is_given = [&](int input) { return call.has(input) && call[input].size() > 0; };
  if (is_given(Scales) == is_given(Sizes)) fail("it needs either scales or sizes");
  if (is_given(Scales)) {
    scale_axes(axes, chosen, call.reals(Scales), settings.grid);
  } else {
    size_axes(axes, chosen, call.ints(Sizes), call.string_attr("keep_aspect_ratio_policy"));
  }
  if (settings.grid == ResizeGrid::Crop) {
    const std::vector<double> box = call.reals(Roi);
    require_one_each("roi", box.size(), 2 * chosen.size());
    for (std::size_t i = 0; i < chosen.size(); ++i) {
      axes[chosen[i]].start = box[i];
      axes[chosen[i]].end = box[chosen.size() + i];
    }
  }
  return Resizer(settings, std::move(axes)).resize(x);
}

Tensor upsample_op(OpCall& call) {
  const std::vector<float>& listed = call.list_attr("scales").floats;
  const ResizeSettings settings{call.string_attr("mode") == "bilinear" ? ResizeKernel::Linear : kernel_attr(call)};
  std::vector<ResizedAxis> axes = unchanged_axes(call[0]);
  scale_axes(axes, Ints::sequence(axes.size()),
             call.has(1) ? call.reals(1) : std::vector<double>(listed.begin(), listed.end()), settings.grid);
  return Resizer(settings, std::move(axes)).resize(call[0]);
}

Tensor depth_to_space_op(OpCall& call) {
  const Tensor& x = of_rank(call[0], 4, "the input");
  const std::int64_t block = call.small_attr("blocksize");
  Tensor pixels = channels_last(x);
  if (call.string_attr("mode") == "CRD" && block > 0 && x.dim(1) % (block * block) == 0) {
    const Shape split = pixels.shape().with(3, x.dim(1) / (block * block)).append({block, block});
    const Shape shape{split[0], split[1] * block, split[2] * block, split[3]};
    return channels_first(reshape(transpose(reshape(pixels, split), {0, 1, 4, 2, 5, 3}), shape));
  }
  return channels_first(depth_to_space(pixels, block));
}

Tensor space_to_depth_op(OpCall& call) {
  return space_to_depth(call[0], call.small_attr("blocksize"), DataFormat::ChannelsFirst);
}

}  // namespace

OpDefs resize_ops() {
  static constexpr OpDef kOps[] = {
      {"DepthToSpace", {1}, 1, "blocksize! mode=DCR|CRD", depth_to_space_op},
      {"Resize", {10, 10}, 2, "mode=nearest|linear", upsample_op},
      {"Resize",
       {11},
       4,
       "antialias=0|1 axes coordinate_transformation_mode=half_pixel|half_pixel_symmetric|pytorch_half_pixel|"
       "align_corners|asymmetric|tf_half_pixel_for_nn|tf_crop_and_resize cubic_coeff_a=-0.75 exclude_outside=0|1 "
       "extrapolation_value=0 keep_aspect_ratio_policy=stretch|not_larger|not_smaller mode=nearest|linear|cubic "
       "nearest_mode=round_prefer_floor|round_prefer_ceil|floor|ceil",
       resize_op},
      {"SpaceToDepth", {1}, 1, "blocksize!", space_to_depth_op},
      {"Upsample", {7, 8}, 1, "mode=nearest|linear|bilinear scales!", upsample_op},
      {"Upsample", {9}, 2, "mode=nearest|linear|bilinear", upsample_op},
  };
  return kOps;
}

}  // namespace weft::onnx
