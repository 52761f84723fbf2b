#pragma once

#include <cstdint>
#include <string_view>

namespace weft::tf {

/// SipHash-2-4.
std::uint64_t sip_hash(std::string_view text, std::uint64_t key0, std::uint64_t key1);

}  // namespace weft::tf
