#include "data/text.h"

#include <algorithm>
#include <cmath>

#include "core/text.h"
#include "core/utf8.h"
#include "weft/data_files.h"

namespace weft::data {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool consume(std::string_view& text, std::string_view prefix) {
  const bool found = text.starts_with(prefix);
  if (found) text.remove_prefix(prefix.size());
  return found;
}

bool consume_space(std::string_view& text) {
  std::string_view rest = text;
  const bool found = !rest.empty() && take_character(rest) &&
                     kCellSpaces.find(text.substr(0, text.size() - rest.size())) != std::string_view::npos;
  if (found) text = rest;
  return found;
}

/// Moves the digits at the start of `text` to `number`, and returns how many there were.
std::size_t move_digits(std::string_view& text, std::string& number) {
  const std::size_t count = std::find_if_not(text.begin(), text.end(), is_digit) - text.begin();
  number += text.substr(0, count);
  text.remove_prefix(count);
  return count;
}

}  // namespace

std::optional<double> parse_number(std::string_view text, char decimal_mark) {
  const bool negative = consume(text, "-") || consume(text, "\u2212");
  if (!negative) consume(text, "+");
  if (text.empty() || !(is_digit(text[0]) || text[0] == decimal_mark)) return std::nullopt;

  std::string number;
  if (move_digits(text, number) <= 3 && !number.empty() && number[0] != '0') {
    while (consume(text, decimal_mark == '.' ? "," : ".") || consume_space(text)) {
      if (move_digits(text, number) != 3) return std::nullopt;
    }
  }
  if (consume(text, {&decimal_mark, 1})) {
    number += '.';
  } else if (text.starts_with('.')) {
    return std::nullopt;
  }
  number += text;

  double value = 0;
  if (!read_only_number(number, value) || !std::isfinite(static_cast<float>(value))) return std::nullopt;
  return negative ? -value : value;
}

bool is_missing(std::string_view cell) {
  constexpr std::string_view kWords[] = {"", "?", "na", "n/a", "#n/a", "<na>", "nan", "-nan", "null", "\\n"};
  return std::find(std::begin(kWords), std::end(kWords), lower_case(cell)) != std::end(kWords);
}

bool is_missing_number(std::string_view cell) {
  constexpr std::string_view kWords[] = {"none", "nil", "missing", "unknown", "n.a.",
                                         ".",    "-",   "--",      "\u2013",  "\u2014"};
  return is_missing(cell) || std::find(std::begin(kWords), std::end(kWords), lower_case(cell)) != std::end(kWords);
}

std::string csv_cell(std::string_view text) {
  std::string cell = text.find_first_of("=+-@\t\r") == 0 ? "'" : "";
  for (const char c : text) cell.append(c == '"' ? 2 : 1, c);
  return text.find_first_of(",;\"\t\r\n") == std::string::npos ? cell : '"' + cell + '"';
}

}  // namespace weft::data
