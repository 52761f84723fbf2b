#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace weft {

/// The first word of a buffer's fingerprint, which keeps those of different origins apart.
enum FingerprintTag : std::int64_t { kContentsTag = -1, kIdentityTag = -2, kPackedTag = -3, kFoldedRecipeTag = -4 };

/// 128 bits that stand for a sequence of words, such as the recipe of a folded weight. The hash has a secret seed in
/// each process, so two sequences share one only by a chance that can be ignored.
struct Fingerprint {
  std::uint64_t low;
  std::uint64_t high;

  /// Of the empty sequence.
  static Fingerprint start();

  Fingerprint& add(std::int64_t word);
  Fingerprint& add(std::span<const std::int64_t> words);
  Fingerprint& add(const Fingerprint& other) {
    return add(static_cast<std::int64_t>(other.low)).add(static_cast<std::int64_t>(other.high));
  }
  Fingerprint& add_bytes(const void* data, std::size_t bytes);

  bool operator==(const Fingerprint&) const = default;

  struct Hash {
    std::size_t operator()(const Fingerprint& print) const { return static_cast<std::size_t>(print.low); }
  };
};

}  // namespace weft
