
#include "core/numbers.h"
#include "engine/record.h"
#include "onnx/ops/window_geometry.h"
#include "ops/arguments.h"
#include "ops/primitives.h"
#include "runner/sampling.h"
#include "weft/ops.h"

namespace weft::onnx {
namespace {

/// From [outputs, inputs, window...] to [window..., inputs, outputs].
Tensor kernel_filter(const Tensor& weights) {
  Ints order = Ints::sequence(weights.rank());
  std::rotate(order.begin(), order.begin() + 2, order.end());
  std::swap(order[order.size() - 2], order.back());
  return transpose(weights, order);
}

Tensor plus_channel_bias(const Tensor& y, const Tensor& bias) {
  return bias.defined() ? y + ensure_shape(bias, {y.dim(-1)}) : y;
}

/// It takes its operands as ONNX has them, and gives the channels last.
class ForwardConvolution {
 public:
  ForwardConvolution(const OpCall& call, const Tensor& x, const Tensor& weights)
      : geometry_(call, spatial_sizes(x), spatial_sizes(weights)) {
    geometry_.pad_automatically(call);
    const std::int64_t groups = call.small_attr("group");
    if (groups < 1 || x.dim(1) % groups != 0 || x.dim(1) / groups != weights.dim(1)) {
      fail("the input {} and the weights {} do not make {} groups", x.shape(), weights.shape(), groups);
    }
  }

  Tensor operator()(const Tensor& x, const Tensor& weights) const {
    const auto convolve = std::array{conv1d, conv2d, conv3d}[geometry_.axes() - 1];
    return convolve(channels_last(x), kernel_filter(weights), {geometry_.strides, geometry_.pads, geometry_.dilations});
  }

 private:
  WindowGeometry geometry_;
};

Tensor conv_op(OpCall& call) {
  const ForwardConvolution convolve(call, call[0], call[1]);
  return channels_first(plus_channel_bias(convolve(call[0], call[1]), call.optional(2)));
}

Tensor conv_transpose_op(OpCall& call) {
  const Tensor &x = call[0], &weights = call[1];
  WindowGeometry geometry(call, spatial_sizes(x), spatial_sizes(weights));
  const int axes = geometry.axes();
  const std::int64_t groups = call.small_attr("group");
  if (groups < 1 || x.dim(1) != weights.dim(0) || x.dim(1) % groups != 0) {
    fail("the input {} and the weights {} do not make {} groups", x.shape(), weights.shape(), groups);
  }
  const Ints extra = per_axis_attr(call, "output_padding", axes, 0);
  const bool lists_all_axes = std::ssize(call.ints_attr("output_shape")) == axes + 2;
  const Shape wanted = per_axis_attr(call, "output_shape", lists_all_axes ? axes + 2 : axes, 0);
  const std::string_view mode = call.string_attr("auto_pad");

  // The result is a crop of all that the windows reach, and zeros beyond that.
  Shape shape = {x.dim(0)};
  Paddings beyond(x.rank());
  for (int axis = 0; axis < axes; ++axis) {
    const std::int64_t stride = geometry.strides[axis];
    const std::int64_t reach = checked_int32({}, (geometry.input[axis] - 1) * stride + geometry.extent(axis));
    auto& [before, after] = geometry.pads[axis];
    if (mode == "VALID") before = after = 0;
    std::int64_t size = reach + extra[axis] - before - after;
    if (call.has_attr("output_shape") || mode.starts_with("SAME")) {
      size = call.has_attr("output_shape") ? wanted.dim(axis - axes) : geometry.input[axis] * stride;
      const std::int64_t total = std::max<std::int64_t>(reach + extra[axis] - size, 0);
      before = mode == "SAME_UPPER" ? total / 2 : total - total / 2;
    }
    if (size < 1) fail("the padding leaves nothing of {}", x.shape());
    after = std::max<std::int64_t>(reach - before - size, 0);
    shape.push_back(std::min(size, reach - before + stride - 1));
    beyond[axis + 1].second = size - shape.back();
  }
  shape.push_back(checked_product({}, weights.dim(1), groups));
  const auto spread = std::array{conv1d_transpose, conv2d_transpose, conv3d_transpose}[axes - 1];
  const Tensor y =
      spread(channels_last(x), kernel_filter(weights), shape, {geometry.strides, geometry.pads, geometry.dilations});
  return channels_first(plus_channel_bias(pad(y, beyond), call.optional(2)));
}

/// 8-bit values less their zero point, of which there may be one for each index along the first axis.
Tensor less_zero_point(const Tensor& x, const Tensor& zero_point) {
  if (x.dtype() != DType::Int8 && x.dtype() != DType::UInt8) fail("it takes int8 or uint8, and got {}", x.dtype());
  Tensor values = cast(x, DType::Float32);
  if (!zero_point.defined()) return values;
  if (zero_point.dtype() != x.dtype()) fail("a zero point of {} does not fit {}", zero_point.dtype(), x.dtype());
  return values - reshape(cast(zero_point, DType::Float32), Shape{-1}.append(Ints::filled(x.rank() - 1, 1)));
}

/// The largest sum of magnitudes in one filter, over a run of this many of its weights. It reads the stored bytes,
/// since computing the weights as floats here would keep plans from sharing them.
std::int64_t largest_weight_sum(const Tensor& weights, const Tensor& zero_points, std::int64_t run) {
  const Ints zeros = zero_points.defined() ? runner::integers_of(zero_points) : Ints{0};
  const HostBytes bytes = buffer_of(weights)->read_once();
  const std::int64_t filters = weights.dim(0), terms = weights.size() / filters;
  // Flipping the sign bit turns an int8 into a uint8 that is larger by that much.
  const int sign_bit = weights.dtype() == DType::Int8 ? 128 : 0;
  std::int64_t largest = 0;
  for (std::int64_t filter = 0; filter < filters; ++filter) {
    const std::int64_t zero = zeros[filter % zeros.size()] + sign_bit;
    const std::span values(bytes.as<std::uint8_t>() + filter * terms, terms);
    for (std::int64_t start = 0; start < terms; start += run) {
      std::int64_t total = 0;
      for (const int value : values.subspan(start, std::min(run, terms - start)))
        total += std::abs((value ^ sign_bit) - zero);
      largest = std::max(largest, total);
    }
  }
  return largest;
}

/// The exact sums, with the channels last, as float32 or int32. Float kernels give them while none passes 2^24, so a
/// deep filter is taken a run of channels at a time.
Tensor integer_convolution(const OpCall& call, int x_input, int x_zero, int w_input, int w_zero) {
  constexpr std::int64_t kLargestLevel = 255, kLargestWeightSum = (1 << 24) / kLargestLevel;
  const ForwardConvolution convolve(call, call[x_input], call[w_input]);
  const Tensor x = less_zero_point(call[x_input], call.has(x_zero) ? call.scalar(x_zero) : Tensor());
  const Tensor weights = less_zero_point(call[w_input], call.optional(w_zero));
  const std::int64_t channels = weights.dim(1), taps = weights.shape().drop_first(2).elements();
  const auto is_exact = [&](std::int64_t run) {
    return weights.size() == 0 || run * taps * kLargestLevel <= kLargestWeightSum ||
           (!is_traced(weights) &&
            largest_weight_sum(call[w_input], call.optional(w_zero), run * taps) <= kLargestWeightSum);
  };
  std::int64_t run = channels;
  for (; !is_exact(run); run = (run + 1) / 2) {
    if (run == 1 || channels != x.dim(1)) return cast(convolve(cast(x, DType::Float64), weights), DType::Int32);
  }
  if (run == channels) return convolve(x, weights);
  Tensors parts;
  for (std::int64_t start = 0; start < channels; start += run) {
    const auto part = [&](const Tensor& whole) { return slice_axis(whole, 1, start, std::min(run, channels - start)); };
    parts.push_back(cast(convolve(part(x), part(weights)), DType::Int32));
  }
  return add_n(parts);
}

Tensor conv_integer_op(OpCall& call) {
  enum : std::uint8_t { X, W, XZero, WZero };
  return channels_first(cast(integer_convolution(call, X, XZero, W, WZero), DType::Int32));
}

Tensor qlinear_conv_op(OpCall& call) {
  enum : std::uint8_t { X, XScale, XZero, W, WScale, WZero, YScale, YZero, Bias };
  const Tensor sums = plus_channel_bias(integer_convolution(call, X, XZero, W, WZero), call.optional(Bias));
  const Tensor zero_point = call.scalar(YZero),
               factors = call.scalar(XScale) * flatten(call[WScale]) / call.scalar(YScale);
  const DType dtype = zero_point.dtype();
  if (dtype != DType::Int8 && dtype != DType::UInt8) fail("it gives int8 or uint8, and the zero point is {}", dtype);
  const Tensor levels = round(cast(sums, DType::Float32) * factors) + cast(zero_point, DType::Float32);
  return channels_first(cast(
      clip_by_value(levels, static_cast<double>(lowest_of(dtype)), static_cast<double>(highest_of(dtype))), dtype));
}

/// Samples each tap where its offset says, and then multiplies as a dense layer does.
Tensor deform_conv_op(OpCall& call) {
  enum : std::uint8_t { X, W, Offsets, Bias, Mask };
  const Tensor &x = call[X], &weights = call[W];
  const WindowGeometry geometry(call, spatial_sizes(x), spatial_sizes(weights));
  const Shape output = geometry.positions();
  const std::int64_t batch = x.dim(0), channels = x.dim(1), taps = Shape(geometry.size).elements(),
                     points = output.elements();
  const std::int64_t groups = call.small_attr("group"), sets = call.small_attr("offset_group"), axes = geometry.axes();
  if (groups < 1 || sets < 1 || channels != weights.dim(1) * groups || channels % sets != 0 ||
      weights.dim(0) % groups != 0) {
    fail("the input {} and the weights {} do not make {} groups and {} offset groups", x.shape(), weights.shape(),
         groups, sets);
  }
  const Tensor offsets = ensure_shape(call[Offsets], Shape{batch, Shape{sets, taps, axes}.elements()}.append(output));
  const Tensors shifts = unstack(reshape(offsets, {batch * sets, taps, axes, points}), 2);
  std::vector<runner::SampleTaps> places;
  for (int axis = 0; axis < axes; ++axis) {
    const std::int64_t taps_after = Shape(geometry.size).drop_first(axis + 1).elements();
    const std::int64_t points_after = output.drop_first(axis + 1).elements();
    const Tensor starts =
        prim::iota(points) / points_after % output[axis] * geometry.strides[axis] - geometry.pads[axis].first;
    const Tensor steps = prim::iota(taps, 0, 2) / taps_after % geometry.size[axis] * geometry.dilations[axis];
    places.push_back(runner::linear_taps(shifts[axis] + cast(starts + steps, offsets.dtype())));
  }
  const Tensor images = channels_last(reshape(x, Shape{batch * sets, channels / sets}.append(geometry.input)));
  Tensor samples = runner::sample(images, places);
  if (call.has(Mask)) {
    samples *=
        reshape(ensure_shape(call[Mask], Shape{batch, sets * taps}.append(output)), {batch * sets, taps, points, 1});
  }
  const std::int64_t depth = weights.dim(1) * taps;
  const Tensor columns = reshape(transpose(samples, {0, 3, 1, 2}), {batch, groups, depth, points});
  const Tensor y = reshape(matmul(reshape(weights, {groups, weights.dim(0) / groups, depth}), columns),
                           Shape{batch, weights.dim(0)}.append(output));
  return call.has(Bias) ? y + reshape(ensure_shape(call[Bias], {y.dim(1)}), Shape{-1}.append(Ints::filled(axes, 1)))
                        : y;
}

/// Adds each block to its place in the image.
Tensor col2im_op(OpCall& call) {
  const Tensor columns = as_number({}, of_rank(call[0], 3, "the input"));
  const WindowGeometry geometry(call, call.ints(1), call.ints(2));
  const Shape image = geometry.input, output = geometry.positions();
  const std::int64_t taps = Shape(geometry.size).elements(), points = output.elements();
  if (columns.dim(1) % taps != 0 || columns.dim(2) != points) {
    fail("the input {} does not hold {} blocks of {}", columns.shape(), output, geometry.size);
  }
  const std::int64_t pixels = checked_int32({}, image.elements());
  const Tensor places =
      generate<std::int32_t>({1, checked_product({}, taps, points)}, [&](std::int64_t i) -> std::int64_t {
        std::int64_t tap = i / points, point = i % points, place = 0, stride = 1;
        for (int axis = geometry.axes() - 1; axis >= 0; --axis) {
          const std::int64_t at = point % output[axis] * geometry.strides[axis] +
                                  tap % geometry.size[axis] * geometry.dilations[axis] - geometry.pads[axis].first;
          if (at < 0 || at >= image[axis]) return -1;
          place += at * stride;
          stride *= image[axis];
          point /= output[axis];
          tap /= geometry.size[axis];
        }
        return place;
      });
  const Shape planes{columns.dim(0), columns.dim(1) / taps};
  const Tensor sums = prim::scatter(ScatterOp::Add, zeros({1, planes.elements(), pixels, 1}, columns.dtype()), places,
                                    reshape(columns, {1, planes.elements(), places.size(), 1}));
  return reshape(sums, planes.append(image));
}

}  // namespace

OpDefs convolution_ops() {
  static constexpr std::string_view kAttributes =
      "auto_pad=NOTSET|SAME_UPPER|SAME_LOWER|VALID dilations group=1 kernel_shape pads strides";
  static constexpr OpDef kOps[] = {
      {"Col2Im", {18}, 3, "dilations pads strides", col2im_op},
      {"Conv", {1}, 3, kAttributes, conv_op},
      {"ConvInteger", {10}, 4, kAttributes, conv_integer_op},
      {"ConvTranspose",
       {1},
       3,
       "auto_pad=NOTSET|SAME_UPPER|SAME_LOWER|VALID dilations group=1 kernel_shape output_padding output_shape pads "
       "strides",
       conv_transpose_op},
      {"DeformConv", {19}, 5, "dilations group=1 kernel_shape offset_group=1 pads strides", deform_conv_op},
      {"QLinearConv", {10}, 9, kAttributes, qlinear_conv_op},
  };
  return kOps;
}

}  // namespace weft::onnx
