// Text as Unicode characters, through utf8proc.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace weft {

inline constexpr char32_t kReplacementCharacter = 0xFFFD;

/// Whether UTF-8 can hold this code point: it is in range, and no surrogate.
bool is_character(char32_t code);
/// Whether a byte is the first of a character.
inline bool starts_character(char byte) { return (byte & 0xC0) != 0x80; }

/// Removes the first character from text that is not empty. If that is malformed, this removes the bytes that could
/// have begun a character, as ICU does, and gives nothing.
std::optional<char32_t> take_character(std::string_view& text);
void append_character(std::string& text, char32_t code);

/// Unicode's composed form (NFC). macOS, for one, stores a letter and its accent apart. Text in another encoding, or
/// of more than 1,024 bytes, is given back as it is.
std::string with_composed_accents(std::string_view text);

}  // namespace weft
