// The hashes that TensorFlow puts text into buckets with.
#pragma once

#include <cstdint>
#include <string_view>

namespace weft {

/// FarmHash's Fingerprint64.
std::uint64_t fingerprint64(std::string_view text);
/// SipHash-2-4.
std::uint64_t sip_hash(std::string_view text, std::uint64_t key0, std::uint64_t key1);

}  // namespace weft
