#include "backend/gpu/codegen/declarations.h"

#include <cctype>

#include "core/check.h"

namespace weft::gpu {

bool take_keyword(std::string_view& text, std::string_view before, std::string_view word) {
  if (!text.starts_with(word)) return false;
  if (!before.empty() && (std::isalnum(static_cast<unsigned char>(before.back())) != 0 || before.back() == '_'))
    return false;
  text.remove_prefix(word.size());
  return true;
}

std::string_view take_until(std::string_view& text, std::string_view marks) {
  const std::size_t end = text.find_first_of(marks);
  if (end == std::string_view::npos) fail("internal error: a kernel lacks one of \"{}\" after \"{}\"", marks, text);
  const std::string_view taken = text.substr(0, end);
  text.remove_prefix(end);
  return taken;
}

std::string take_declaration(std::string_view& text, std::string_view ends) {
  const std::string_view name = take_until(text, ":=;");
  if (text[0] != ':') fail("internal error: a kernel declares {} without a type", name);
  text.remove_prefix(1);
  return fmt::format("{} {}", take_until(text, ends), name);
}

std::string take_parameters(std::string_view& text) {
  std::string parameters = "(";
  for (text.remove_prefix(1); text[0] != ')';) {
    parameters += take_declaration(text, ",)");
    if (text[0] != ',') continue;
    parameters += ',';
    text.remove_prefix(1);
  }
  text.remove_prefix(1);
  return parameters + ')';
}

}  // namespace weft::gpu
