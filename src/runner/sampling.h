// Reads images at positions that are computed, and so may fall between pixels or outside.
#pragma once

#include <vector>

#include "weft/tensor.h"

namespace weft::runner {

/// One of the pixels along an axis that a sample reads. Both are [batch, points...].
struct SampleTap {
  /// int32. A pixel outside the image counts as zero.
  Tensor index;
  Tensor weight;
};
using SampleTaps = std::vector<SampleTap>;

/// The two pixels around each position. Pixel i is at position i.
SampleTaps linear_taps(const Tensor& positions);

/// `images` are [batch, sizes..., channels], with taps for each of the sizes. Gives [batch, points..., channels].
Tensor sample(const Tensor& images, const std::vector<SampleTaps>& axes);

}  // namespace weft::runner
