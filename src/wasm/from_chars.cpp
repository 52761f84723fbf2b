#include <cerrno>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <string>

namespace {

template <class Number>
std::from_chars_result parse_decimal(const char* first, const char* last, Number& value,
                                     Number (*parse)(const char*, char**)) {
  // Unlike strtod, from_chars takes no leading space or plus, and no hexadecimal.
  std::string text(first, last);
  text.resize(text.starts_with('+') ? 0 : std::min(text.size(), text.find_first_of("xX \t\n\v\f\r")));
  char* end = nullptr;
  errno = 0;
  const Number parsed = parse(text.c_str(), &end);
  const char* stop = first + (end - text.c_str());
  if (stop == first) return {first, std::errc::invalid_argument};
  if (errno == ERANGE && (parsed == 0 || std::isinf(parsed))) return {stop, std::errc::result_out_of_range};
  value = parsed;
  return {stop, std::errc{}};
}

}  // namespace

std::from_chars_result std::from_chars(const char* first, const char* last, double& value) {
  return parse_decimal(first, last, value, std::strtod);
}

std::from_chars_result std::from_chars(const char* first, const char* last, float& value) {
  return parse_decimal(first, last, value, std::strtof);
}
