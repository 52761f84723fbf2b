#include "ops/regex_replacer.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "ops/arguments.h"

namespace weft {
namespace {

PCRE2_SPTR code_units(const std::string& text) { return reinterpret_cast<PCRE2_SPTR>(text.c_str()); }

std::string pcre_message(int error) {
  PCRE2_UCHAR message[256] = {};
  pcre2_get_error_message(error, message, sizeof(message));
  return reinterpret_cast<const char*>(message);
}

std::string pcre_replacement(const Check& check, std::string_view rewrite) {
  std::string replacement;
  for (std::size_t i = 0; i < rewrite.size(); ++i) {
    if (rewrite[i] != '\\') {
      replacement.append(rewrite[i] == '$' ? 2 : 1, rewrite[i]);
      continue;
    }
    const char escaped = ++i < rewrite.size() ? rewrite[i] : '\0';
    check(escaped == '\\' || (escaped >= '0' && escaped <= '9'),
          "in the rewrite '{}', a backslash must come before a digit or a backslash", rewrite);
    replacement += escaped == '\\' ? std::string{escaped} : std::string{'$', '{', escaped, '}'};
  }
  return replacement;
}

}  // namespace

RegexReplacer::RegexReplacer(const Check& check, std::string_view pattern, std::string_view rewrite, bool global)
    : check_(check), replacement_(pcre_replacement(check, rewrite)), global_(global) {
  int error = 0;
  PCRE2_SIZE position = 0;
  code_.reset(pcre2_compile(code_units(std::string(pattern)), pattern.size(),
                            PCRE2_UTF | PCRE2_MATCH_INVALID_UTF | PCRE2_DOLLAR_ENDONLY, &error, &position, nullptr),
              pcre2_code_free);
  if (!code_) check.fail("the pattern '{}' is not valid at byte {}: {}", pattern, position, pcre_message(error));
}

std::string RegexReplacer::apply(const std::string& text) const {
  const std::uint32_t options =
      PCRE2_SUBSTITUTE_OVERFLOW_LENGTH | PCRE2_SUBSTITUTE_UNSET_EMPTY | (global_ ? PCRE2_SUBSTITUTE_GLOBAL : 0);
  std::string result;
  // A first try that finds the buffer too small reports the size that it needs.
  PCRE2_SIZE size = 2 * text.size() + 1;
  const auto substitute = [&] {
    require_within_limit({static_cast<std::int64_t>(size)}, DType::Bool);
    result.resize(size);
    return pcre2_substitute(code_.get(), code_units(text), text.size(), 0, options, nullptr, nullptr,
                            code_units(replacement_), replacement_.size(),
                            reinterpret_cast<PCRE2_UCHAR*>(result.data()), &size);
  };
  int status = substitute();
  if (status == PCRE2_ERROR_NOMEMORY) status = substitute();
  if (status < 0) check_.fail("cannot replace in a string of {} bytes: {}", text.size(), pcre_message(status));
  result.resize(size);
  return result;
}

}  // namespace weft
