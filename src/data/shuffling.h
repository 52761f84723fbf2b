#pragma once

#include <cstdint>
#include <numeric>
#include <optional>
#include <vector>

#include "engine/record.h"

namespace weft::data {

/// SplitMix64. Unlike the standard distributions, it gives the same numbers with every compiler.
class Shuffler {
 public:
  /// Each `stream` of a seed is a sequence of its own.
  Shuffler(std::uint64_t seed, std::uint64_t stream) : state_(seed) { state_ = next() ^ stream * 0xd1342543de82ef95; }

  std::uint64_t next() {
    std::uint64_t x = state_ += 0x9e3779b97f4a7c15;
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
    x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
    return x ^ (x >> 31);
  }
  std::size_t below(std::size_t bound) { return next() % bound; }

  /// 0 to count - 1, in random order.
  std::vector<std::int32_t> permutation(std::size_t count) {
    std::vector<std::int32_t> order(count);
    std::iota(order.begin(), order.end(), 0);
    for (std::size_t i = count; i > 1; --i) std::swap(order[i - 1], order[below(i)]);
    return order;
  }

 private:
  std::uint64_t state_;
};

/// `seed`, or else a new one from the global random stream.
inline std::uint64_t seed_or_draw(std::optional<std::uint64_t> seed) {
  if (seed) return *seed;
  const std::vector<std::int32_t> key = next_random_key().to_vector<std::int32_t>();
  return static_cast<std::uint64_t>(key[0]) << 32 | static_cast<std::uint32_t>(key[1]);
}

}  // namespace weft::data
