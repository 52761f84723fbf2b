#include "ops/window.h"

#include "core/rounding.h"
#include "ops/arguments.h"
#include "ops/primitives.h"
#include "weft/limits.h"

namespace weft {
namespace {

struct AxisPlacement {
  std::int64_t positions;
  std::int64_t pad;
};

AxisPlacement place_on_axis(const Check& check, std::int64_t size, std::int64_t extent, std::int64_t stride,
                            const WindowRequest& request, int axis) {
  const Padding& padding = request.padding;
  if (padding.mode == Padding::Same || padding.mode == Padding::Causal) {
    const std::int64_t positions = ceil_div(size, stride);
    if (padding.mode == Padding::Causal) return {positions, extent - 1};
    return {positions, std::max<std::int64_t>(0, (positions - 1) * stride + extent - size) / 2};
  }
  const auto [before, after] =
      padding.mode == Padding::Valid ? Paddings::value_type{} : padding.amounts[padding.amounts.size() == 1 ? 0 : axis];
  check(before >= 0 && after >= 0, "padding [{},{}] must not be negative", before, after);
  const std::int64_t padded = size + checked_int32(check, before) + checked_int32(check, after);
  const std::int64_t rounding = padding.rounding == Padding::Rounding::Ceil    ? stride - 1
                                : padding.rounding == Padding::Rounding::Round ? stride / 2
                                                                               : 0;
  const std::int64_t room = padded - extent + stride + rounding;
  // TF.js gives an empty result for a 3-D window that does not fit, and refuses one of fewer dimensions.
  check(room >= 0 || request.spatial_axes == 3, "a window of extent {} does not fit a padded input of size {}", extent,
        padded);
  return {std::max<std::int64_t>(room, 0) / stride, before};
}

}  // namespace

ImageLayout::ImageLayout(const Check& check, const Shape& shape, int spatial_axes, DataFormat format)
    : check_(check),
      spatial_axes_(spatial_axes),
      batched_(shape.rank() == spatial_axes + 2),
      channels_first_(format == DataFormat::ChannelsFirst) {
  check(batched_ || shape.rank() == spatial_axes + 1, "the input must have rank {} or {}, got {}", spatial_axes + 1,
        spatial_axes + 2, shape);
}

Shape ImageLayout::to_primitive(const Shape& shape) const {
  const int rank = spatial_axes_ + (batched_ ? 2 : 1);
  check_(shape.rank() == rank, "shape {} must have the input's rank, {}", shape, rank);
  require_sizes(check_, shape);
  Shape result = shape;
  if (!batched_) result.insert(0, 1);
  if (channels_first_) std::rotate(result.begin() + 1, result.begin() + 2, result.end());
  if (spatial_axes_ == 1) result.insert(1, 1);
  return result;
}

Tensor ImageLayout::to_primitive(const Tensor& x) const {
  const Shape shape = to_primitive(x.shape());
  return prim::reshape(channels_first_ ? move_axis(x, batched_ ? 1 : 0, -1) : x, shape);
}

Tensor ImageLayout::from_primitive(const Tensor& y) const {
  Shape shape = y.shape();
  if (spatial_axes_ == 1) shape.erase(1);
  if (!batched_) shape.erase(0);
  const Tensor result = prim::reshape(y, shape);
  return channels_first_ ? move_axis(result, -1, batched_ ? 1 : 0) : result;
}

WindowPlacement place_window(const Check& check, const Shape& input, const WindowRequest& request) {
  const int axes = request.spatial_axes;
  const Ints sizes = per_axis(check, "window", request.size, axes);
  const Ints strides = per_axis(check, "strides", request.strides, axes);
  const Ints dilations = per_axis(check, "dilations", request.dilations, axes);
  const std::size_t pairs = request.padding.amounts.size();
  check(request.padding.mode != Padding::Explicit || pairs == 1 || pairs == axes,
        "padding must have 1 or {} pairs, got {}", axes, pairs);

  WindowPlacement placement{{}, input};
  Window& window = placement.window;
  Shape covered;
  for (int axis = 0; axis < axes; ++axis) {
    const int slot = axes == 1 ? 1 : axis;
    window.size[slot] = checked_int32(check, sizes[axis]);
    window.stride[slot] = checked_int32(check, strides[axis]);
    window.dilation[slot] = sizes[axis] == 1 ? 1 : checked_int32(check, dilations[axis]);
    const std::int32_t extent = checked_int32(check, (sizes[axis] - 1) * window.dilation[slot] + 1);
    const AxisPlacement along =
        place_on_axis(check, checked_int32(check, input[slot + 1]), extent, strides[axis], request, axis);
    window.pad[slot] = checked_int32(check, along.pad);
    placement.output[slot + 1] = along.positions;
    covered.push_back(checked_int32(check, std::max<std::int64_t>(along.positions - 1, 0) * strides[axis] + extent));
  }
  // Kernels may pad a copy of the input, or visit each tap, so the tensors' own sizes do not bound their work.
  check(covered.elements() <= limits().tensor_bytes / std::int64_t{sizeof(float)},
        "with its padding, the input spans {}, which exceeds limits().tensor_bytes", covered);
  return placement;
}

}  // namespace weft
