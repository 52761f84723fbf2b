// Text as bytes. Nothing here depends on the locale.
#pragma once

#include <charconv>
#include <concepts>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace weft {

inline constexpr std::string_view kWhiteSpace = " \t\n\v\f\r";

/// Only ASCII letters change.
std::string lower_case(std::string_view text);
std::string upper_case(std::string_view text);

/// Without any of the UTF-8 characters of `spaces` at its ends.
std::string_view trim(std::string_view text, std::string_view spaces = kWhiteSpace);

std::string join(const std::vector<std::string>& parts, std::string_view separator = ", ");
/// For messages: at most `shown` parts, and then how many more there are.
std::string join_first(const std::vector<std::string>& parts, std::size_t shown, std::string_view separator = ", ");
/// Joins the text that `text_of` makes of each item.
template <class Items, class TextOf>
std::string join_each(const Items& items, TextOf text_of, std::string_view separator = ", ") {
  std::vector<std::string> parts;
  for (const auto& item : items) parts.emplace_back(std::invoke(text_of, item));
  return join(parts, separator);
}

/// Reads the number at the start of `text`, as `std::from_chars` does, which Emscripten has only for integers. A
/// floating-point number past its type's range is infinite or zero.
std::from_chars_result read_number(std::string_view text, double& value);
std::from_chars_result read_number(std::string_view text, float& value);
template <std::integral T>
std::from_chars_result read_number(std::string_view text, T& value) {
  return std::from_chars(text.data(), text.data() + text.size(), value);
}

/// Whether all of `text` is one number.
template <class T>
bool read_only_number(std::string_view text, T& value) {
  const auto [end, error] = read_number(text, value);
  return error == std::errc() && end == text.data() + text.size();
}

}  // namespace weft
