#include "onnx/ops/window_geometry.h"

#include "core/rounding.h"

namespace weft::onnx {

Ints spatial_sizes(const Tensor& x) {
  if (x.rank() < 3 || x.rank() > 5) fail("only 1 to 3 spatial axes are supported, and the shape is {}", x.shape());
  return x.shape().drop_first(2);
}

Ints axes_after_channels(const Tensor& x) {
  if (x.rank() < 3) fail("the input must have a batch, channels and a spatial axis, and has shape {}", x.shape());
  return Shape(Ints::sequence(x.rank())).drop_first(2);
}

Ints per_axis_attr(const OpCall& call, std::string_view name, std::size_t count, std::int64_t least) {
  Ints values = call.ints_attr(name);
  if (values.empty()) return Ints::filled(count, least);
  if (values.size() != count || std::ranges::min(values) < least || std::ranges::max(values) > INT32_MAX) {
    fail("attribute '{}' must be {} numbers from {} up, and is {}", name, count, least, values);
  }
  return values;
}

WindowGeometry::WindowGeometry(const OpCall& call, const Ints& input_sizes, const Ints& window)
    : input(input_sizes),
      size(window),
      strides(per_axis_attr(call, "strides", input.size(), 1)),
      dilations(per_axis_attr(call, "dilations", input.size(), 1)) {
  const auto is_size = [](std::int64_t value) { return value >= 0 && value <= INT32_MAX; };
  if (size.size() != input.size() || !std::ranges::all_of(size, is_size) || size.contains(0) ||
      !std::ranges::all_of(input, is_size)) {
    fail("a window of {} does not fit spatial sizes {}", size, input);
  }
  if (const Ints stated = call.ints_attr("kernel_shape"); !stated.empty() && stated != size) {
    fail("kernel_shape is {}, and the weights have {}", stated, size);
  }
  const Ints amounts = per_axis_attr(call, "pads", 2 * input.size(), 0);
  for (int axis = 0; axis < axes(); ++axis) pads.emplace_back(amounts[axis], amounts[axes() + axis]);
}

void WindowGeometry::pad_automatically(const OpCall& call) {
  const std::string_view mode = call.string_attr("auto_pad");
  if (mode == "NOTSET") return;
  for (int axis = 0; axis < axes(); ++axis) {
    const std::int64_t span = (ceil_div(input[axis], strides[axis]) - 1) * strides[axis] + extent(axis);
    const std::int64_t total = mode == "VALID" ? 0 : std::max<std::int64_t>(span - input[axis], 0);
    const std::int64_t before = mode == "SAME_LOWER" ? total - total / 2 : total / 2;
    pads[axis] = {before, total - before};
  }
}

Ints WindowGeometry::positions(bool ceil_mode) const {
  Ints counts;
  for (int axis = 0; axis < axes(); ++axis) {
    const auto [before, after] = pads[axis];
    const std::int64_t stride = strides[axis];
    const std::int64_t room = input[axis] + before + after - extent(axis) + stride + (ceil_mode ? stride - 1 : 0);
    if (room < 0) fail("a window of {} does not fit spatial sizes {}", size, input);
    const std::int64_t count = room / stride;
    // Rounding up adds no window that would start in the far padding.
    counts.push_back(ceil_mode && (count - 1) * stride >= input[axis] + before ? count - 1 : count);
  }
  return counts;
}

}  // namespace weft::onnx
