#include "ops/text_hash.h"

#include <farmhash.h>

#include <algorithm>
#include <bit>
#include <cstring>

namespace weft {

std::uint64_t fingerprint64(std::string_view text) { return ::util::Fingerprint64(text.data(), text.size()); }

std::uint64_t sip_hash(std::string_view text, std::uint64_t key0, std::uint64_t key1) {
  std::uint64_t v[] = {key0 ^ 0x736f6d6570736575U, key1 ^ 0x646f72616e646f6dU, key0 ^ 0x6c7967656e657261U,
                       key1 ^ 0x7465646279746573U};
  const auto mix = [&](int into, int from, int rotation) {
    v[into] += v[from];
    v[from] = std::rotl(v[from], rotation) ^ v[into];
  };
  const auto rounds = [&](int count) {
    for (; count > 0; --count) {
      mix(0, 1, 13);
      mix(2, 3, 16);
      v[0] = std::rotl(v[0], 32);
      mix(2, 1, 17);
      mix(0, 3, 21);
      v[2] = std::rotl(v[2], 32);
    }
  };
  for (std::size_t at = 0; at <= text.size(); at += 8) {
    const std::size_t bytes = std::min<std::size_t>(8, text.size() - at);
    std::uint64_t word = bytes < 8 ? std::uint64_t{text.size()} << 56 : 0;
    std::memcpy(&word, text.data() + at, bytes);
    v[3] ^= word;
    rounds(2);
    v[0] ^= word;
  }
  v[2] ^= 0xff;
  rounds(4);
  return v[0] ^ v[1] ^ v[2] ^ v[3];
}

}  // namespace weft
