// For printers whose language declares as C does, with the type first. Each function takes from the start of `text`.
#pragma once

#include <string>

namespace weft::gpu {

/// Takes `word` if it is next, and does not continue a name at the end of `before`.
bool take_keyword(std::string_view& text, std::string_view before, std::string_view word);
/// Takes the text before the first of the characters in `marks`.
std::string_view take_until(std::string_view& text, std::string_view marks);
/// Takes `name: type`, which ends before one of the characters in `ends`, and gives `type name`.
std::string take_declaration(std::string_view& text, std::string_view ends);
/// The same for each of a function's parameters, with their brackets.
std::string take_parameters(std::string_view& text);

}  // namespace weft::gpu
