// Resizing with a filter, as TensorFlow's ScaleAndTranslate does it.
#pragma once

#include <span>

#include "weft/tensor.h"

namespace weft::image {

enum class SamplingKernel : std::uint8_t {
  Lanczos3,
  Lanczos1,
  Lanczos5,
  Gaussian,
  Box,
  Triangle,
  KeysCubic,
  MitchellCubic
};

/// `images` is float32 [batch, height, width, channels]. `size`, `scale` and `shift` each have an entry for the height
/// and the width. `antialias` widens the filter where the images shrink.
Tensor scale_and_translate(const Tensor& images, const Ints& size, std::span<const float> scale,
                           std::span<const float> shift, SamplingKernel kernel, bool antialias);

}  // namespace weft::image
