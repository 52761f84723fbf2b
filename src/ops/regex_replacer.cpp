#include "ops/regex_replacer.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <algorithm>

#include "core/utf8.h"
#include "ops/arguments.h"

namespace weft {
namespace {

PCRE2_SPTR code_units(const std::string& text) { return reinterpret_cast<PCRE2_SPTR>(text.c_str()); }

std::string pcre_message(int error) {
  PCRE2_UCHAR message[256] = {};
  pcre2_get_error_message(error, message, sizeof(message));
  return reinterpret_cast<const char*>(message);
}

void require_valid_rewrite(const Check& check, std::string_view rewrite, std::uint32_t groups) {
  for (std::size_t i = rewrite.find('\\'); i != std::string_view::npos; i = rewrite.find('\\', i + 2)) {
    const char escaped = i + 1 < rewrite.size() ? rewrite[i + 1] : '\0';
    check(escaped == '\\' || (escaped >= '0' && escaped <= '9'),
          "in the rewrite '{}', a backslash must come before a digit or a backslash", rewrite);
    check(escaped == '\\' || escaped - '0' <= groups, "the rewrite '{}' names a group that the pattern lacks", rewrite);
  }
}

void append_rewrite(std::string& result, std::string_view rewrite, std::string_view text, const PCRE2_SIZE* groups) {
  for (std::size_t i = 0; i < rewrite.size(); ++i) {
    if (rewrite[i] != '\\' || rewrite[++i] == '\\') {
      result += rewrite[i];
    } else if (const PCRE2_SIZE* group = groups + 2 * (rewrite[i] - '0'); group[0] < group[1]) {
      result += text.substr(group[0], group[1] - group[0]);
      require_within_limit({std::ssize(result)}, DType::Bool);
    }
  }
}

}  // namespace

RegexReplacer::RegexReplacer(const Check& check, std::string_view pattern, std::string_view rewrite, bool global,
                             RegexDialect dialect)
    : check_(check), replacement_(rewrite), global_(global), dialect_(dialect) {
  int error = 0;
  PCRE2_SIZE position = 0;
  code_.reset(pcre2_compile(code_units(std::string(pattern)), pattern.size(),
                            PCRE2_UTF | PCRE2_MATCH_INVALID_UTF | PCRE2_DOLLAR_ENDONLY | PCRE2_ALT_CIRCUMFLEX, &error,
                            &position, nullptr),
              pcre2_code_free);
  if (!code_) check.fail("the pattern '{}' is not valid at byte {}: {}", pattern, position, pcre_message(error));
  std::uint32_t groups = 0;
  pcre2_pattern_info(code_.get(), PCRE2_INFO_CAPTURECOUNT, &groups);
  require_valid_rewrite(check, rewrite, groups);
}

std::string RegexReplacer::apply(const std::string& text) const {
  const std::unique_ptr<pcre2_match_data, decltype(&pcre2_match_data_free)> match(
      pcre2_match_data_create_from_pattern(code_.get(), nullptr), pcre2_match_data_free);
  if (match == nullptr) throw std::bad_alloc();
  const PCRE2_SIZE* groups = pcre2_get_ovector_pointer(match.get());
  std::string result;
  std::size_t copied = 0, last_end = std::string::npos;
  for (std::size_t from = 0; from <= text.size();) {
    const int status = pcre2_match(code_.get(), code_units(text), text.size(), from, 0, match.get(), nullptr);
    if (status == PCRE2_ERROR_NOMATCH) break;
    if (status < 0) check_.fail("cannot replace in a string of {} bytes: {}", text.size(), pcre_message(status));
    const std::size_t start = std::max<std::size_t>(groups[0], copied), end = std::max<std::size_t>(groups[1], start);
    if (end != last_end || dialect_ == RegexDialect::JavaScript) {
      result.append(text, copied, start - copied);
      append_rewrite(result, replacement_, text, groups);
      require_within_limit({std::ssize(result)}, DType::Bool);
      from = copied = last_end = end;
    }
    if (!global_) break;
    // After an empty match, the search goes on at the next character.
    if (start == end) from = end + 1;
    while (start == end && from < text.size() && !starts_character(text[from])) ++from;
  }
  return result.append(text, copied);
}

}  // namespace weft
