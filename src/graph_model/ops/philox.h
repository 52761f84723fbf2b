// TensorFlow's random numbers, value for value.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "graph_model/format/data_type.h"

namespace weft::tf {

/// The Philox 4x32 generator with ten rounds. Each value of its 128-bit counter gives a block of four words.
class Philox {
 public:
  /// The key, and the low and high halves of the counter.
  using State = std::array<std::uint64_t, 3>;

  explicit Philox(const State& state) : state_(state) {}
  /// The state that a stateless op derives from its seed.
  static State scrambled(std::int64_t first, std::int64_t second);
  static State advanced(State state, std::uint64_t blocks);

  std::uint32_t word();
  /// From two words, the low one first.
  std::uint64_t wide_word();
  /// In [0, 1), with as many random bits as the type has in its fraction.
  double uniform(DataType type);
  /// The Box-Muller transform, which gives two values at a time.
  std::array<double, 2> normal_pair(DataType type);

 private:
  State state_;
  std::array<std::uint32_t, 4> block_{};
  std::size_t used_ = 4;
};

/// The blocks that TensorFlow sets aside for each value that an op draws.
constexpr std::uint64_t kBlocksForEachValue = 256;

}  // namespace weft::tf
