#include "core/fingerprint.h"

#include <algorithm>
#include <cstring>
#include <random>

namespace weft {

Fingerprint Fingerprint::start() {
  static const Fingerprint seed = [] {
    std::random_device entropy;
    const auto draw = [&] { return std::uint64_t{entropy()} << 32 | entropy(); };
    return Fingerprint{draw(), draw()};
  }();
  return seed;
}

// Three Feistel rounds. They permute the state, so no word can make it forget those before.
Fingerprint& Fingerprint::add(std::int64_t word) {
  const auto round = [](std::uint64_t x, std::uint64_t factor) {
    x = (x ^ (x >> 32)) * factor;
    return x ^ (x >> 29);
  };
  low += static_cast<std::uint64_t>(word);
  high += round(low, 0xbf58476d1ce4e5b9);
  low ^= round(high, 0x94d049bb133111eb);
  high += round(low, 0x9e3779b97f4a7c15);
  return *this;
}

Fingerprint& Fingerprint::add(std::span<const std::int64_t> words) {
  for (const std::int64_t word : words) add(word);
  return add(std::ssize(words));
}

Fingerprint& Fingerprint::add_bytes(const void* data, std::size_t bytes) {
  for (std::size_t done = 0; done < bytes; done += sizeof(std::int64_t)) {
    std::int64_t word = 0;
    std::memcpy(&word, static_cast<const char*>(data) + done, std::min(sizeof word, bytes - done));
    add(word);
  }
  return add(static_cast<std::int64_t>(bytes));
}

}  // namespace weft
