// Where the windows of a convolution or a pool fall, by the attributes that all of them share.
#pragma once

#include "onnx/op_call.h"
#include "weft/ops/shape.h"

namespace weft::onnx {

struct WindowGeometry {
  /// Each has an entry for each spatial axis.
  Ints input;
  Ints size;
  Ints strides;
  Ints dilations;
  Paddings pads;

  /// Reads `strides`, `dilations` and `pads`, and checks `kernel_shape`.
  WindowGeometry(const OpCall& call, const Ints& input_sizes, const Ints& window);

  int axes() const { return static_cast<int>(size.size()); }
  std::int64_t extent(int axis) const { return (size[axis] - 1) * dilations[axis] + 1; }
  /// Sets `pads` as `auto_pad` says.
  void pad_automatically(const OpCall& call);
  /// How many windows there are along each axis. With `ceil_mode`, the last may reach past the padding.
  Ints positions(bool ceil_mode = false) const;
};

/// The sizes after the batch and the channels, of which there must be from one to three.
Ints spatial_sizes(const Tensor& x);
/// The positions of those axes, of which there may be any number but none.
Ints axes_after_channels(const Tensor& x);
/// A list attribute with `count` entries from `least` up, or `least` for each if there is none.
Ints per_axis_attr(const OpCall& call, std::string_view name, std::size_t count, std::int64_t least);

/// Kernels want the channels last. Plans cancel these transposes between one layer and the next.
inline Tensor channels_last(const Tensor& x) { return move_axis(x, 1, -1); }
inline Tensor channels_first(const Tensor& x) { return move_axis(x, -1, 1); }

}  // namespace weft::onnx
