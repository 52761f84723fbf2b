#pragma once

#include <cstdint>
#include <string>

namespace weft::tf {

enum class LetterCase : std::uint8_t { Lower, Upper };

/// Unicode's full mapping for no particular language, as ICU has it. Malformed bytes become U+FFFD.
std::string with_unicode_case(const std::string& text, LetterCase wanted);

}  // namespace weft::tf
