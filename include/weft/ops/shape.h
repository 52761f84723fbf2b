// Ops that rearrange elements. They take every dtype, and a negative axis counts from the end.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "weft/tensor.h"

namespace weft {

/// The amounts before and after, for each axis.
using Paddings = std::vector<std::pair<std::int64_t, std::int64_t>>;

enum class DataFormat : std::uint8_t { ChannelsLast, ChannelsFirst };

/// One size may be -1.
Tensor reshape(const Tensor& x, const Shape& shape);
Tensor flatten(const Tensor& x);
Tensor expand_dims(const Tensor& x, int axis = 0);
/// Without axes, it drops every axis of size 1.
Tensor squeeze(const Tensor& x, const Ints& axes = {});
/// `x`, if it has this shape, in which -1 stands for any size.
Tensor ensure_shape(const Tensor& x, const Shape& shape);
/// Output axis i is input axis permutation[i]. The default reverses the axes.
Tensor transpose(const Tensor& x, const Ints& permutation = {});
Tensor swap_axes(const Tensor& x, int a, int b);
Tensor move_axis(const Tensor& x, int from, int to);
Tensor broadcast_to(const Tensor& x, const Shape& shape);
/// The shape that both broadcast to.
Shape broadcast_args(const Shape& a, const Shape& b);
Tensor tile(const Tensor& x, const Ints& repeats);
/// Repeats each entry along an axis in place: a, a, b, b.
Tensor repeat(const Tensor& x, std::int64_t count, int axis);

Tensor concat(const Tensors& tensors, int axis = 0);
Tensor stack(const Tensors& tensors, int axis = 0);
Tensors unstack(const Tensor& x, int axis = 0);
/// Into `count` equal parts.
Tensors split(const Tensor& x, std::int64_t count, int axis = 0);
/// Into parts of these sizes, of which one may be -1.
Tensors split_sizes(const Tensor& x, const Ints& sizes, int axis = 0);

/// A size of -1 reaches the end of its axis. Axes that are not listed stay whole.
Tensor slice(const Tensor& x, const Ints& begin, const Ints& size = {});
/// `size` entries of one axis.
Tensor slice_axis(const Tensor& x, int axis, std::int64_t begin, std::int64_t size = -1);

/// Bit i of a mask applies to entry i of `begin`, `end` and `strides`.
struct SliceMasks {
  /// Ignore `begin[i]`, or `end[i]`, and take the widest range.
  int begin = 0;
  int end = 0;
  /// The entry stands for all axes that no other entry covers.
  int ellipsis = 0;
  /// The entry adds an axis of size 1.
  int new_axis = 0;
  /// The entry picks position `begin[i]`, and drops the axis.
  int shrink_axis = 0;
};

/// Python's `x[begin:end:stride, ...]`. Strides default to 1.
Tensor strided_slice(const Tensor& x, const Ints& begin, const Ints& end, const Ints& strides = {},
                     const SliceMasks& masks = {});
/// Without axes, it reverses all.
Tensor reverse(const Tensor& x, const Ints& axes = {});
/// Shifts entries toward the end of each axis. Those that leave it come back at the start.
Tensor roll(const Tensor& x, const Ints& shifts, const Ints& axes);

/// `value` is a scalar, and defaults to zero.
Tensor pad(const Tensor& x, const Paddings& paddings, const Tensor& value = {});

/// Symmetric repeats the entry at the edge, and Reflect does not.
enum class MirrorMode : std::uint8_t { Reflect, Symmetric };

Tensor mirror_pad(const Tensor& x, const Paddings& paddings, MirrorMode mode);
Tensor space_to_batch_nd(const Tensor& x, const Ints& block_shape, const Paddings& paddings);
Tensor batch_to_space_nd(const Tensor& x, const Ints& block_shape, const Paddings& crops);
Tensor depth_to_space(const Tensor& x, std::int64_t block_size, DataFormat format = DataFormat::ChannelsLast);
Tensor space_to_depth(const Tensor& x, std::int64_t block_size, DataFormat format = DataFormat::ChannelsLast);

}  // namespace weft
