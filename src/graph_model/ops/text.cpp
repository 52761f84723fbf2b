#include "graph_model/ops/text.h"

namespace weft::tf {

std::string_view strip_space(std::string_view text) {
  const std::size_t first = text.find_first_not_of(kWhiteSpace);
  return first == std::string_view::npos ? "" : text.substr(first, text.find_last_not_of(kWhiteSpace) + 1 - first);
}

std::optional<char32_t> take_character(std::string_view& text) {
  const unsigned char lead = text[0];
  text.remove_prefix(1);
  if (lead < 0x80) return lead;
  if (lead < 0xc2 || lead > 0xf4) return std::nullopt;
  const int following = lead < 0xe0 ? 1 : lead < 0xf0 ? 2 : 3;
  char32_t code = lead & (0x3f >> following);
  // The second byte rules out overlong forms, surrogates and what lies past the last character.
  unsigned char least = lead == 0xe0   ? 0xa0
                        : lead == 0xf0 ? 0x90
                                       : 0x80,
                most = lead == 0xed   ? 0x9f
                       : lead == 0xf4 ? 0x8f
                                      : 0xbf;
  for (int i = 0; i < following; ++i, least = 0x80, most = 0xbf) {
    const unsigned char next = text.empty() ? 0 : text[0];
    if (next < least || next > most) return std::nullopt;
    code = code << 6 | (next & 0x3f);
    text.remove_prefix(1);
  }
  return code;
}

void append_character(std::string& text, char32_t code) {
  const int following = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  constexpr unsigned kLead[] = {0, 0xc0, 0xe0, 0xf0};
  text.push_back(static_cast<char>(kLead[following] | code >> (6 * following)));
  for (int i = following - 1; i >= 0; --i) text.push_back(static_cast<char>(0x80 | (code >> (6 * i) & 0x3f)));
}

}  // namespace weft::tf
