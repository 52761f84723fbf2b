// Masks, counts and whole-number filters. float32 sums their products exactly, which programs count on when they go on
// to compare or floor the result. So no plan may reorder such sums with arithmetic that rounds.
#pragma once

#include <span>

#include "core/buffer.h"

namespace weft {

/// Whether all values are multiples of one power of two, and less than 4,096 times that. float32 has 24 bits, so in an
/// exact product at least one factor has at most 12. Trained weights and activations fail at their first few values.
class CoarseTest {
 public:
  /// False once any value so far has failed.
  bool add(std::span<const float> values);

 private:
  int highest_bit_ = -1000;
  int lowest_bit_ = 1000;
};

/// For a float32 buffer. It reads a deferred one only if a sample of it is coarse.
bool is_coarse(const Buffer& buffer);

}  // namespace weft
