// The geometry of a convolution, always with three spatial axes.
#pragma once

#include <array>
#include <vector>

#include "backend/cpu/gemm/algorithm.h"

namespace weft::cpu {

struct ConvAxis {
  Index input = 1;
  Index output = 1;
  Index taps = 1;
  Index stride = 1;
  Index dilation = 1;
  Index pad = 0;  ///< May be negative.

  Index position(Index out, Index tap) const { return out * stride + tap * dilation - pad; }
  bool contains(Index at) const { return at >= 0 && at < input; }
  /// The length of padded input that one output reads. `extent` is the length that all outputs read together.
  Index window() const { return (taps - 1) * dilation + 1; }
  Index extent() const { return (output - 1) * stride + window(); }
  bool is_padded() const { return pad != 0 || extent() > input; }
  bool is_identity() const { return taps == 1 && pad == 0 && input == output && (stride == 1 || output == 1); }
  /// The outputs for which a tap falls on input positions in `range`.
  Span outputs_reading(Index tap, Span range) const;
  Span outputs_inside(Index tap) const { return outputs_reading(tap, {0, input}); }
};

struct ConvShape {
  Index batch;
  ConvAxis depth;
  ConvAxis height;
  ConvAxis width;
  Index inputs;  ///< Channels.
  Index outputs;
  Index groups;

  static ConvShape of(const Shape& input, const Shape& output, const ConvAttrs& attrs);
  /// For a step whose anchor is a Conv.
  static ConvShape of(const KernelSpec& spec);

  Index taps() const { return depth.taps * height.taps * width.taps; }
  Index group_inputs() const { return inputs / groups; }
  Index group_outputs() const { return outputs / groups; }
  Index input_rows() const { return batch * depth.input * height.input; }
  Index output_rows() const { return batch * depth.output * height.output; }
  Index input_pixels() const { return input_rows() * width.input; }
  Index output_pixels() const { return output_rows() * width.output; }
  Index filter_floats() const { return taps() * group_inputs() * outputs; }
  double multiply_adds() const { return static_cast<double>(output_pixels()) * static_cast<double>(filter_floats()); }

  bool is_pointwise() const {
    return groups == 1 && depth.is_identity() && height.is_identity() && width.is_identity();
  }
  /// Each output channel reads one input channel.
  bool is_depthwise() const { return groups > 1 && groups == inputs; }
  bool is_planar() const { return depth.is_identity() && depth.input == 1; }

  /// Calls `visit(filter_row, input_row)` for each row of the filter that meets the input in one row of the output.
  template <class Visit>
  void for_filter_rows(Index output_row, const Visit& visit) const {
    const Index plane = output_row / height.output;
    const Index y = output_row - plane * height.output;
    const Index image = plane / depth.output;
    for (Index kz = 0; kz < depth.taps; ++kz) {
      const Index z = depth.position(plane - image * depth.output, kz);
      for (Index ky = 0; ky < height.taps && depth.contains(z); ++ky) {
        const Index input_y = height.position(y, ky);
        if (height.contains(input_y)) visit(kz * height.taps + ky, (image * depth.input + z) * height.input + input_y);
      }
    }
  }
};

/// The input with its padding written out, so that every window is a fixed pattern of offsets. Without padding this is
/// the input itself.
class PaddedInput {
 public:
  explicit PaddedInput(const ConvShape& shape);

  bool is_copy() const { return is_copy_; }
  Index pixels() const { return shape_.batch * depth_ * height_ * width_; }
  /// The pixel under the first tap for an output pixel.
  Index window_start(Index output_pixel) const;
  /// The distance in pixels from a window's first tap to `tap`. Taps are numbered in row-major order.
  Index tap_offset(Index tap) const;
  /// The pixels that a range of output pixels reads from.
  Span pixels_read(Span output_pixels) const;
  /// The offsets, in floats, of the windows of a range of output pixels, from the first of them.
  void window_offsets(Span output_pixels, Index* offsets) const;

  void copy(const float* input, Index input_stride, Span pixels, float* to) const;
  void copy_all(const float* input, Index input_stride, float* to, Workers& workers) const;

 private:
  ConvShape shape_;
  bool is_copy_;
  Index depth_;
  Index height_;
  Index width_;
};

}  // namespace weft::cpu
