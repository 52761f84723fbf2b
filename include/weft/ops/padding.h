// How convolutions and pools treat the edges of their input.
#pragma once

#include <cstdint>
#include <utility>

#include "weft/ops/shape.h"

namespace weft {

/// `Padding::Valid`, `Padding::Same`, `Padding::Causal`, one amount for all sides, or `Paddings` for each spatial axis.
struct Padding {
  /// Valid adds none. Same gives ceil(input / stride) outputs, and Causal does so by padding only the start.
  enum Mode : std::uint8_t { Valid, Same, Causal, Explicit };
  /// Decides the output size where the last window does not fit.
  enum class Rounding : std::uint8_t { Floor, Round, Ceil };

  Padding(Mode kind = Valid) : mode(kind) {}
  Padding(int amount, Rounding round = Rounding::Floor) : Padding(Paddings{{amount, amount}}, round) {}
  Padding(Paddings per_axis, Rounding round = Rounding::Floor)
      : mode(Explicit), amounts(std::move(per_axis)), rounding(round) {}

  Mode mode;
  /// For each spatial axis, or one entry for all.
  Paddings amounts;
  Rounding rounding = Rounding::Floor;
};

}  // namespace weft
