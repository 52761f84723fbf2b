#pragma once

#include "backend/webgpu/kernels/kernels.h"

namespace weft::webgpu {

struct WindowFacts {
  std::int64_t taps;
  /// Whether some tap reads padding.
  bool padded;
  /// Whether each output pixel reads just the input pixel of its own number.
  bool pointwise;
};

/// Pixels are counted over the whole batch, and taps in row-major order. This sets `$taps` and `$outside`, and
/// declares:
/// - `fn source_pixel(output pixel, tap)`: the input pixel that the tap reads, or `$outside`.
/// - `fn result_pixel(input pixel, tap)`: the output pixel whose tap reads it, or `$outside`.
WindowFacts add_window(Shader& shader, const Window& window, const Shape& x, const Shape& y);

}  // namespace weft::webgpu
