#pragma once

#include <cstdint>

namespace weft {

/// The library whose numbers a model gives, and whose rules hold when it trains.
enum class Library : std::uint8_t { Tfjs, Keras2, Keras3 };

}  // namespace weft
