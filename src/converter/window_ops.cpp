#include <cmath>

#include "converter/tfjs_ops.h"
#include "core/check.h"
#include "core/sampling.h"

namespace weft::converter {
namespace {

int spatial_rank(const Value& x) { return x.rank() - 2; }

std::int64_t reach(const Window& window, int axis) {
  return std::int64_t{window.size[axis] - 1} * window.dilation[axis] + 1;
}

/// With 1 for the batch and the channels.
Ints for_all_axes(const std::array<int, 3>& values, int rank) {
  return Shape{1}.append(Ints(values.begin(), values.begin() + rank)).append(1);
}

bool exceeds_one(const std::array<int, 3>& values) { return *std::max_element(values.begin(), values.end()) > 1; }

bool pads_as_same(const FreeWindow& given, const Value& x, const Sizes& shape) {
  const auto& [window, pads] = given;
  for (int axis = 0; axis < spatial_rank(x); ++axis) {
    const Size &in = x.shape[axis + 1], &out = shape[axis + 1];
    const int stride = window.stride[axis];
    if (out != (in + (stride - 1)) / stride) return false;
    const Size total = (out - 1) * stride + reach(window, axis) - in;
    // In three dimensions, TF.js does not raise a negative amount of padding to 0.
    if (pads[axis] != larger(total, 0) / 2 || (spatial_rank(x) == 3 && reach(window, axis) < stride)) return false;
  }
  return true;
}

/// Pads `x` explicitly, so that the window gives this shape with VALID padding.
Value padded_for_window(Builder& graph, const FreeWindow& given, const Value& x, const Sizes& shape, double fill) {
  const auto& [window, pads] = given;
  Sizes begin(x.shape.size(), 0), padded = x.shape;
  for (int axis = 0; axis < spatial_rank(x); ++axis) {
    const Size covered = (shape[axis + 1] - 1) * window.stride[axis] + reach(window, axis);
    const Size before = x.shape[axis + 1] + pads[axis];
    const Size whole = before + std::max<std::int64_t>((covered - before).most(), 0);
    begin[axis + 1] = pads[axis];
    padded[axis + 1] = (whole - covered).most() < window.stride[axis] ? whole : covered;
  }
  return pad(graph, x, number(fill, x.dtype), begin, padded);
}

Attributes window_attributes(const Window& window, int rank, bool same) {
  return {ints_attr("strides", for_all_axes(window.stride, rank)), text_attr("padding", same ? "SAME" : "VALID"),
          text_attr("data_format", rank == 2 ? "NHWC" : "NDHWC")};
}

Value channel_group(Builder& graph, const Value& x, int group, int groups) {
  const Size width = x.shape.back() / groups;
  return slice_axis(graph, x, x.rank() - 1, width * group, width);
}

Value nearest_rows(Builder& graph, const ResizeAttrs& attrs, const Value& x, int axis, std::int64_t count) {
  std::vector<std::int32_t> rows;
  for (std::int64_t i = 0; i < count; ++i)
    rows.push_back(static_cast<std::int32_t>(resize_tap(attrs, i, x.shape[axis][0], count).low));
  Sizes shape = x.shape;
  shape[axis] = count;
  return graph.add("GatherV2", {x, constant(tensor(rows)), graph.size(axis)}, x.dtype, shape);
}

/// Whether positions that are computed in float32, as TensorFlow's are, pick other pixels than TF.js's doubles do.
bool picks_other_pixels(const ResizeAttrs& attrs, const Size& from, const Size& to) {
  ResizeAttrs as_tfjs = attrs;
  as_tfjs.float32_positions = false;
  for (std::int64_t i = 0; i < to[0]; ++i) {
    if (resize_tap(attrs, i, from[0], to[0]).low != resize_tap(as_tfjs, i, from[0], to[0]).low) return true;
  }
  return false;
}

}  // namespace

Value convolve(Builder& graph, const FreeWindow& window, int groups, const Value& x, const Value& filter,
               const Sizes& shape) {
  const int rank = spatial_rank(x);
  const bool is_depthwise = groups > 1 && rank == 2 && filter.shape[rank] == 1;
  if (groups > 1 && !is_depthwise) {
    Sizes each = shape;
    each.back() = each.back() / groups;
    Values parts;
    for (int i = 0; i < groups; ++i) {
      parts.push_back(convolve(graph, window, 1, channel_group(graph, x, i, groups),
                               channel_group(graph, filter, i, groups), each));
    }
    return concat(graph, parts, rank + 1);
  }
  if (exceeds_one(window.window.stride) && exceeds_one(window.window.dilation)) {
    // TF.js takes strides or dilations but not both, so the strides become a slice of the result.
    FreeWindow dense = window;
    dense.window.stride = {1, 1, 1};
    Sizes all = shape;
    for (int axis = 0; axis < rank; ++axis) all[axis + 1] = (shape[axis + 1] - 1) * window.window.stride[axis] + 1;
    return slice(graph, convolve(graph, dense, groups, x, filter, all), Sizes(shape.size(), 0), shape,
                 for_all_axes(window.window.stride, rank));
  }
  const bool same = pads_as_same(window, x, shape);
  Attributes attributes = window_attributes(window.window, rank, same);
  attributes.push_back(ints_attr("dilations", for_all_axes(window.window.dilation, rank)));
  const Value input = same ? x : padded_for_window(graph, window, x, shape, 0);
  if (!is_depthwise) return graph.add(rank == 2 ? "Conv2D" : "Conv3D", {input, filter}, x.dtype, shape, attributes);
  const Value by_channel = reshape(graph, filter, {filter.shape[0], filter.shape[1], groups, shape.back() / groups});
  return graph.add("DepthwiseConv2dNative", {input, by_channel}, x.dtype, shape, attributes);
}

Value convolve_transposed(Builder& graph, const FreeWindow& window, int groups, const Value& x, const Value& filter,
                          const Sizes& shape) {
  const int rank = spatial_rank(x);
  const Window& taps = window.window;
  const Value zero = number(0, x.dtype);
  Sizes begin(shape.size(), 0), whole = shape;
  if (rank == 2 && groups == 1 && !exceeds_one(taps.dilation)) {
    for (int axis = 0; axis < rank; ++axis) {
      whole[axis + 1] = (x.shape[axis + 1] - 1) * taps.stride[axis] + taps.size[axis];
      begin[axis + 1] = 0 - window.pads[axis];
    }
    const Value all = graph.add("Conv2DBackpropInput", {graph.sizes(whole), filter, x}, x.dtype, whole,
                                window_attributes(taps, rank, false));
    return pad(graph, all, zero, begin, shape);
  }
  // Otherwise it is a convolution of the spread-out input with the mirrored filter.
  whole.back() = x.shape.back();
  for (int axis = 0; axis < rank; ++axis) {
    whole[axis + 1] = shape[axis + 1] + (reach(taps, axis) - 1);
    begin[axis + 1] = reach(taps, axis) - 1 - window.pads[axis];
  }
  const Value spaced = pad(graph, x, zero, begin, whole, for_all_axes(taps.stride, rank));
  Sizes swapped(filter.shape.begin(), filter.shape.begin() + rank);
  const Size outputs = filter.shape[rank], inputs = filter.shape.back() / groups;
  const Value by_group =
      reshape(graph, reverse(graph, filter, Ints::sequence(rank)), {product(swapped), outputs, groups, inputs});
  swapped.insert(swapped.end(), {inputs, outputs * groups});
  const Value mirrored = reshape(graph, transpose(graph, by_group, {0, 3, 2, 1}), swapped);
  return convolve(graph, {{.size = taps.size, .dilation = taps.dilation}, Sizes(rank, 0)}, groups, spaced, mirrored,
                  shape);
}

Value pool(Builder& graph, PoolOp op, const FreeWindow& window, const Value& x, const Sizes& shape) {
  if (op == PoolOp::ArgMax) fail("TF.js does not give the positions of a pool's maxima as weft does");
  if (exceeds_one(window.window.dilation)) fail("TF.js's graphs have no dilated pooling");
  const int rank = spatial_rank(x);
  const bool same = pads_as_same(window, x, shape);
  Attributes attributes = window_attributes(window.window, rank, same);
  attributes.push_back(ints_attr("ksize", for_all_axes(window.window.size, rank)));
  const std::string name = std::string(op == PoolOp::Max ? "MaxPool" : "AvgPool") + (rank == 3 ? "3D" : "");
  const Value input = same ? x : padded_for_window(graph, window, x, shape, op == PoolOp::Max ? -INFINITY : 0);
  Value pooled = graph.add(name, {input}, x.dtype, shape, attributes);
  if (op == PoolOp::Max || input.shape == x.shape) return pooled;
  // Padding does not count in an average, so this divides by the share of each window that lies inside.
  Sizes image = x.shape, shares = shape;
  image.front() = image.back() = shares.front() = shares.back() = 1;
  const Value inside = padded_for_window(graph, window, broadcast(graph, number(1, x.dtype), image), shares, 0);
  return apply(graph, "DivNoNan", {pooled, graph.add(name, {inside}, x.dtype, shares, attributes)});
}

Value resize(Builder& graph, const ResizeAttrs& attrs, const Value& x, const Sizes& shape) {
  const bool is_nearest = attrs.mode == ResizeMode::Nearest;
  if (is_nearest && fixed_shape({x.shape[1], x.shape[2], shape[1], shape[2]}) &&
      (picks_other_pixels(attrs, x.shape[1], shape[1]) || picks_other_pixels(attrs, x.shape[2], shape[2]))) {
    return nearest_rows(graph, attrs, nearest_rows(graph, attrs, x, 1, shape[1][0]), 2, shape[2][0]);
  }
  return graph.add(
      is_nearest ? "ResizeNearestNeighbor" : "ResizeBilinear", {x, graph.sizes({shape[1], shape[2]})}, x.dtype, shape,
      {bool_attr("align_corners", attrs.align_corners), bool_attr("half_pixel_centers", attrs.half_pixel_centers)});
}

}  // namespace weft::converter
