// A filter that is stored as plain taps, and transformed piece by piece while a Winograd convolution runs. That takes a
// fraction of the memory of the transformed filter, and each piece is used while it is still in the cache.
#pragma once

#include <vector>

#include "backend/cpu/gemm/panels.h"
#include "backend/cpu/winograd/winograd_tiling.h"

namespace weft::cpu {

class WinogradTaps {
 public:
  /// Any tiling can pack and unpack, but `multiply` needs one with a single segment.
  explicit WinogradTaps(const WinogradTiling& tiling);

  /// The panels' columns are the output channels, padded to whole vectors.
  const Panels& panels() const { return panels_; }

  Index floats() const { return panels_.floats() * shape_.taps(); }
  /// Writes [panel][input channel][tap][column], which a run reads in order.
  void pack(const float* filter, float* packed) const;

  void unpack(const float* packed, float* filter) const;
  Index offset(Index panel, Index channel = 0) const {
    return (panels_.offset(panel) + channel * panels_.width(panel)) * shape_.taps();
  }

  Index scratch_floats() const { return points() * point_stride_ + down_points_ * halfway_stride(); }
  /// Multiplies each point's rows by one panel of its transformed filter. A slot is the distance between points.
  void multiply(Rows rows, Index input_slot, const float* packed, Index panel, float* products, Index product_slot,
                float* scratch) const;

 private:
  /// This many channels go through both axes' transforms together, so that the values between the two stay in the L1
  /// cache.
  static constexpr Index kChannelBatch = 8;

  Index halfway_stride() const;
  Index points() const { return Index{down_points_} * across_points_; }
  void transform(const float* from, Index channels, Index width, float* to, float* halfway) const;

  ConvShape shape_;
  Panels panels_;
  int down_points_;
  int across_points_;
  std::vector<float> down_;
  std::vector<float> across_;
  /// The number of pieces that the input channels are cut into, so that each transformed piece fits in the L2 cache.
  Index pieces_;
  Index point_stride_;
};

}  // namespace weft::cpu
