// Vector code for pooling and resizing, across the channels of a pixel.
#pragma once

#include <cstdint>

#include "core/sampling.h"

namespace weft::cpu {

/// Neighbouring output pixels whose windows are cut alike by the image's edges. Distances count floats.
struct WindowRun {
  std::int64_t pixels;
  std::int64_t channels;
  std::int64_t window_step;
  std::int64_t output_step;
  /// The taps that lie inside, by depth, height and width.
  std::int64_t taps[3];
  std::int64_t tap_steps[3];
};

struct WindowOps {
  /// `x` and `dx` point at the first tap of the first window. Gradients add to `dx`, or overwrite it.
  void (*max_pool)(const WindowRun& run, const float* x, float* y);
  void (*average_pool)(const WindowRun& run, const float* x, float* y);
  void (*max_pool_grad)(const WindowRun& run, const float* x, const float* dy, float* dx, bool adds);
  void (*average_pool_grad)(const WindowRun& run, const float* x, const float* dy, float* dx, bool adds);

  /// Resizes a row of pixels into scratch, and may write up to a vector past its end.
  void (*resize_row)(const float* from, const ResizeTap* taps, std::int64_t pixels, std::int64_t channels, float* to);
  /// The transpose of `resize_row`: it adds to `to`.
  void (*resize_row_grad)(const float* from, const ResizeTap* taps, std::int64_t pixels, std::int64_t channels,
                          float* to);
  /// to = (1 - weight) * a + weight * b, for rows that are dense in `a` and `b`.
  void (*blend)(const float* a, const float* b, float weight, std::int64_t rows, std::int64_t length, float* to,
                std::int64_t to_stride);
  /// to += weight * from.
  void (*add_scaled)(const float* from, float weight, std::int64_t count, float* to);
};

}  // namespace weft::cpu
