#include "core/text.h"

#include <fast_float/fast_float.h>

#include "core/utf8.h"

namespace weft {
namespace {

std::string with_alphabet(std::string_view text, char from, char to) {
  std::string changed(text);
  for (char& c : changed) {
    if (c >= from && c <= from + ('z' - 'a')) c += to - from;
  }
  return changed;
}

template <class T>
std::from_chars_result read_floating_point(std::string_view text, T& value) {
  const auto [end, error] = fast_float::from_chars(text.data(), text.data() + text.size(), value);
  // Every version of fast_float stores the infinity or the zero, but only later ones also report it.
  return {end, error == std::errc::result_out_of_range ? std::errc() : error};
}

}  // namespace

std::string lower_case(std::string_view text) { return with_alphabet(text, 'A', 'a'); }
std::string upper_case(std::string_view text) { return with_alphabet(text, 'a', 'A'); }

std::string_view trim(std::string_view text, std::string_view spaces) {
  const auto may_be_space = [&](char byte) { return spaces.find(byte) != std::string_view::npos; };
  std::size_t size_before = 0;
  while (!text.empty() && text.size() != size_before && (may_be_space(text.front()) || may_be_space(text.back()))) {
    size_before = text.size();
    for (std::string_view rest = spaces; !rest.empty();) {
      const char* const start = rest.data();
      take_character(rest);
      const std::string_view space(start, rest.data() - start);
      while (text.starts_with(space)) text.remove_prefix(space.size());
      while (text.ends_with(space)) text.remove_suffix(space.size());
    }
  }
  return text;
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  std::string text;
  for (const std::string& part : parts) {
    if (&part != parts.data()) text += separator;
    text += part;
  }
  return text;
}

std::string join_first(const std::vector<std::string>& parts, std::size_t shown, std::string_view separator) {
  if (parts.size() <= shown) return join(parts, separator);
  return join({parts.data(), parts.data() + shown}, separator) + " and " + std::to_string(parts.size() - shown) +
         " more";
}

std::from_chars_result read_number(std::string_view text, double& value) { return read_floating_point(text, value); }
std::from_chars_result read_number(std::string_view text, float& value) { return read_floating_point(text, value); }

}  // namespace weft
