// IEEE 754 binary16.
#pragma once

#include <cstddef>
#include <cstdint>

namespace weft {

/// Rounds to the nearest value, and ties to even.
std::uint16_t to_half(float value);
/// `halves` holds `count` little-endian values, and need not be aligned.
void widen_halves(const void* halves, std::size_t count, float* out);

}  // namespace weft
