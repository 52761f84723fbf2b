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
  for (int i = 0; i < following; ++i) {
    if (text.empty() || (text[0] & 0xc0) != 0x80) return std::nullopt;
    code = code << 6 | (text[0] & 0x3f);
    text.remove_prefix(1);
  }
  constexpr char32_t kLeast[] = {0, 0x80, 0x800, 0x10000};
  if (code < kLeast[following] || !is_character(code)) return std::nullopt;
  return code;
}

void append_character(std::string& text, char32_t code) {
  const int following = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  constexpr unsigned kLead[] = {0, 0xc0, 0xe0, 0xf0};
  text.push_back(static_cast<char>(kLead[following] | code >> (6 * following)));
  for (int i = following - 1; i >= 0; --i) text.push_back(static_cast<char>(0x80 | (code >> (6 * i) & 0x3f)));
}

}  // namespace weft::tf
