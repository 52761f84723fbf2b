#pragma once

#include "backend/cpu/convolution/conv_shape.h"
#include "backend/cpu/convolution/depthwise_microkernels.h"

namespace weft::cpu {

/// The microkernel's view of a depthwise convolution, for all channels. The caller fills in the filter rows.
inline DepthwiseRow depthwise_row(const ConvShape& shape, const FilterRow* rows, Index input_stride) {
  return {.rows = rows,
          .row_count = 0,
          .channels = shape.outputs,
          .input_width = shape.width.input,
          .input_stride = input_stride,
          .weight_stride = shape.outputs,
          .output_width = shape.width.output,
          .taps = shape.width.taps,
          .stride = shape.width.stride,
          .dilation = shape.width.dilation,
          .pad = shape.width.pad};
}

/// The scratch that holds the filter rows.
inline Index filter_row_floats(const ConvShape& shape) {
  return round_up(shape.depth.taps * shape.height.taps * Index{sizeof(FilterRow) / sizeof(float)}, kLineFloats);
}

}  // namespace weft::cpu
