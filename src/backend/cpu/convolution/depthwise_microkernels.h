// The vector loops of depthwise convolutions and their gradients. Sizes are in floats.
#pragma once

#include "backend/cpu/gemm/microkernels.h"

namespace weft::cpu {

/// One row of a filter, and the row of the input that it meets.
struct FilterRow {
  const float* input;
  const float* weights;
};

/// One row of a depthwise convolution's output.
struct DepthwiseRow {
  const FilterRow* rows;  ///< Those that do not fall in the padding.
  Index row_count;
  Index channels;
  Index input_width;
  Index input_stride;
  Index weight_stride;
  Index output_width;
  Index taps;
  Index stride;
  Index dilation;
  Index pad;
};

struct DepthwiseKernels {
  void (*convolve_row)(const DepthwiseRow& row, const Target& target);
  /// to[r][c] += from[r][c] * weights[c], or without `weights` just from[r][c].
  void (*add_rows)(StridedRows from, const float* weights, float* to, Index to_stride, Index rows, Index columns);
  /// to[c] += the sum over r of a[r][c] * b[r][c].
  void (*add_products)(StridedRows a, StridedRows b, float* to, Index rows, Index columns);
};

}  // namespace weft::cpu
