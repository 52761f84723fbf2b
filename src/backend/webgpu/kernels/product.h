// The tiled matrix product under MatMul, convolution and its gradients.
#pragma once

#include "backend/webgpu/kernels/kernels.h"

namespace weft::webgpu {

/// A matrix whose lines are the left factor's rows, or the right factor's columns.
struct Factor {
  /// The direction in which aligned groups of four elements are aligned neighbours in memory, if there is one.
  enum class Vectors : std::uint8_t { None, AlongDepth, AcrossLines };

  ValueId value;
  /// The body of `fn (batch: u32, line: u32, k: u32) -> u32`, which gives an element's offset.
  std::string locate;
  Vectors vectors;
  /// Whether `locate` may give OUTSIDE, which stands for a zero.
  bool has_gaps = false;
  /// If set, `fn NAME(offset)` and `fn four_NAME(offset)` decode the elements, as for quantized weights.
  std::string reader = {};
};

struct Product {
  std::int64_t batches, rows, columns, depth;
  Factor left, right;
  /// The result's strides.
  std::int64_t batch_stride, row_stride;
};

constexpr Factor::Vectors vectors_if(std::int64_t run, Factor::Vectors direction) {
  return run % 4 == 0 ? direction : Factor::Vectors::None;
}

/// One dense matrix.
Factor matrix_factor(ValueId value, std::int64_t lines, std::int64_t depth, bool depth_last);

/// With `Precision::Float16`, four steps at a time are multiplied and added in float16. Their total is float32.
void multiply(Shader& shader, const Product& product);

}  // namespace weft::webgpu
