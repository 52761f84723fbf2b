// Cells and names as people type them.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace weft::data {

/// What may pad a cell or set off a number's thousands: a space, a tab, and the two no-break spaces.
inline constexpr std::string_view kCellSpaces = " \t\u00A0\u202F";

/// A number that float32 can hold, with this decimal mark. The other mark, or spaces, may set off groups of three
/// digits.
std::optional<double> parse_number(std::string_view text, char decimal_mark);

/// Whether a cell is empty, or one of the usual words for a missing value, such as "NA".
bool is_missing(std::string_view cell);
/// The same, with the words and signs that could also name a category, such as "None" and "-".
bool is_missing_number(std::string_view cell);
/// Text for a CSV file: quoted where that is needed, and after an apostrophe if a spreadsheet would see a formula.
std::string csv_cell(std::string_view text);

}  // namespace weft::data
