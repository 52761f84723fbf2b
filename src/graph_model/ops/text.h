// Bytes as characters.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace weft::tf {

constexpr std::string_view kWhiteSpace = " \t\n\v\f\r";

std::string_view strip_space(std::string_view text);
/// Removes one UTF-8 character from text that is not empty. Where it is malformed, this removes the bytes that could
/// have begun one, and gives nothing.
std::optional<char32_t> take_character(std::string_view& text);
inline bool is_character(char32_t code) { return code < 0xd800 || (code > 0xdfff && code <= 0x10ffff); }
void append_character(std::string& text, char32_t code);

}  // namespace weft::tf
