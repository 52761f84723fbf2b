#include "core/utf8.h"

#include <utf8proc.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <new>

namespace weft {
namespace {

constexpr std::size_t kLongestCharacter = 4;

const utf8proc_uint8_t* utf8_bytes(std::string_view text) {
  return reinterpret_cast<const utf8proc_uint8_t*>(text.data());
}

/// Whether more continuation bytes would make one character of these.
bool is_cut_character(std::string_view bytes) {
  const std::string completed = std::string(bytes).append(kLongestCharacter, '\x80');
  utf8proc_int32_t code = 0;
  return utf8proc_iterate(utf8_bytes(completed), std::ssize(completed), &code) > std::ssize(bytes);
}

}  // namespace

bool is_character(char32_t code) {
  return code <= INT32_MAX && utf8proc_codepoint_valid(static_cast<utf8proc_int32_t>(code));
}

std::optional<char32_t> take_character(std::string_view& text) {
  utf8proc_int32_t code = 0;
  if (const utf8proc_ssize_t length = utf8proc_iterate(utf8_bytes(text), std::ssize(text), &code); length > 0) {
    text.remove_prefix(length);
    return code;
  }
  std::size_t malformed = std::min(text.size(), kLongestCharacter - 1);
  while (malformed > 1 && !is_cut_character(text.substr(0, malformed))) --malformed;
  text.remove_prefix(malformed);
  return std::nullopt;
}

void append_character(std::string& text, char32_t code) {
  utf8proc_uint8_t bytes[kLongestCharacter];
  const utf8proc_ssize_t length = utf8proc_encode_char(static_cast<utf8proc_int32_t>(code), bytes);
  text.append(reinterpret_cast<const char*>(bytes), length);
}

std::string with_composed_accents(std::string_view text) {
  // utf8proc sorts a run of accents in quadratic time, and no name is this long.
  constexpr std::size_t kLongestName = 1024;
  if (text.size() > kLongestName) return std::string(text);
  // Tables have millions of cells, and nearly all are ASCII.
  if (std::all_of(text.begin(), text.end(), [](unsigned char byte) { return byte < 0x80; })) return std::string(text);
  utf8proc_uint8_t* composed = nullptr;
  const utf8proc_ssize_t length = utf8proc_map(utf8_bytes(text), std::ssize(text), &composed,
                                               static_cast<utf8proc_option_t>(UTF8PROC_STABLE | UTF8PROC_COMPOSE));
  const std::unique_ptr<void, decltype(&std::free)> owner(composed, std::free);
  if (length == UTF8PROC_ERROR_INVALIDUTF8) return std::string(text);
  if (length < 0) throw std::bad_alloc();
  return {reinterpret_cast<const char*>(composed), static_cast<std::size_t>(length)};
}

}  // namespace weft
