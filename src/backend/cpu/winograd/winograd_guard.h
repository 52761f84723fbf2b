// Winograd's transforms mix all inputs of a tile. So an output's rounding error grows with the tile's largest input,
// and one NaN spoils the whole tile. The guard finds the outputs where that would show, and computes them again as
// plain sums.
#pragma once

#include "backend/cpu/winograd/winograd_taps.h"

namespace weft::cpu {

class WinogradGuard {
 public:
  /// What the inputs of a block are like, in one image.
  enum class InputKind : std::int32_t {
    /// Finite, and every window has a value that is not far below the largest. Nearly all real activations are.
    WellScaled,
    /// Some tiles may have windows that are zero, far smaller than their neighbours, or not finite.
    IllScaled,
    /// Masks or counts, whose plain sums are exact.
    Coarse,
  };

  WinogradGuard(const WinogradTiling& tiling, const WinogradTaps& taps) : tiling_(tiling), taps_(taps) {}

  /// Whether the filter rules Winograd out for any input: it is coarse (see core/coarse.h), or so large that a
  /// transform could overflow.
  static bool needs_plain_sums(std::span<const float> filter);

  Index scratch_floats() const;
  InputKind inspect(const AlgorithmCall& call, Index image, const TileBlock& block) const;
  /// Computes again, from the packed taps, those outputs of one image of the block that need it.
  void repair(const AlgorithmCall& call, const float* taps, InputKind inputs, Index image, const TileBlock& block,
              Span panels, float* scratch) const;

 private:
  struct InputImage;
  class Repair;

  const WinogradTiling& tiling_;
  const WinogradTaps& taps_;
};

}  // namespace weft::cpu
