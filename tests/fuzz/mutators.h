// Random bytes almost never leave JSON or protobuf valid, so these change whole values instead.
#pragma once

#include <cstdint>
#include <optional>
#include <random>
#include <string>
#include <string_view>

namespace weft::test {

using Random = std::minstd_rand;

/// Each makes one change, with a value from `donor` if that is not empty. They give nothing for another format.
std::optional<std::string> mutate_json(std::string_view text, std::string_view donor, Random& random);
std::optional<std::string> mutate_protobuf(std::string_view bytes, std::string_view donor, Random& random);

std::string mutate_bytes(std::string_view bytes);
/// Small, or at the edge of an integer type.
std::int64_t telling_integer(Random& random);

}  // namespace weft::test
