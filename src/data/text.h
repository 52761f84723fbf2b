// Cells and names as people type them.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace weft::data {

/// Without the spaces, tabs and no-break spaces at its ends.
std::string_view trim(std::string_view text);
/// Only ASCII letters change.
std::string lower_case(std::string_view text);

/// A number that float32 can hold, with this decimal mark. The other mark, or spaces, may set off groups of three
/// digits.
std::optional<double> parse_number(std::string_view text, char decimal_mark);

}  // namespace weft::data
