// What convolutions and pools share: their layouts, and where their windows fall.
#pragma once

#include "core/check.h"
#include "core/primitive.h"
#include "weft/ops/padding.h"

namespace weft {

/// Converts between a caller's layout and the primitives' one: batched, channels last, and with 2 or 3 spatial axes.
class ImageLayout {
 public:
  /// `shape` is that of the op's input, which may lack the batch axis.
  ImageLayout(const Check& check, const Shape& shape, int spatial_axes, DataFormat format = DataFormat::ChannelsLast);

  Shape to_primitive(const Shape& shape) const;
  Tensor to_primitive(const Tensor& x) const;
  Tensor from_primitive(const Tensor& y) const;

 private:
  Check check_;
  int spatial_axes_;
  bool batched_;
  bool channels_first_;
};

struct WindowRequest {
  int spatial_axes;
  const Ints& size;
  const Ints& strides;
  const Ints& dilations;
  const Padding& padding;
};

struct WindowPlacement {
  Window window;
  /// The input's shape, with the number of positions on each spatial axis.
  Shape output;
};

/// `input` is in the primitives' layout. One spatial axis becomes the second of two.
WindowPlacement place_window(const Check& check, const Shape& input, const WindowRequest& request);

}  // namespace weft
