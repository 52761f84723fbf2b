#include "graph_model/ops/letter_case.h"

#include <utf8proc.h>

#include <span>

#include "core/utf8.h"
#include "ops/regex_replacer.h"

namespace weft::tf {
namespace {

/// utf8proc maps a letter only to one other. Those that become several, as ß becomes SS, also fold to several.
void append_in_case(std::string& text, utf8proc_int32_t letter, LetterCase wanted) {
  constexpr utf8proc_int32_t kCapitalIWithDot = 0x130;
  const bool to_upper = wanted == LetterCase::Upper;
  const bool may_grow = to_upper ? utf8proc_category(letter) != UTF8PROC_CATEGORY_LU : letter == kCapitalIWithDot;
  utf8proc_int32_t folded[4];
  int unused_boundary = 0;
  const utf8proc_ssize_t count =
      may_grow ? utf8proc_decompose_char(letter, folded, std::size(folded), UTF8PROC_CASEFOLD, &unused_boundary) : 1;
  for (const utf8proc_int32_t each : count > 1 ? std::span(folded, count) : std::span(&letter, 1)) {
    append_character(text, to_upper ? utf8proc_toupper(each) : utf8proc_tolower(each));
  }
}

/// A capital sigma has another small form at the end of a word.
std::string with_final_sigmas(const std::string& text) {
  if (text.find("Σ") == std::string::npos) return text;
  static const RegexReplacer replacer({"StringLower"},
                                      R"((\p{Cased}\p{Case_Ignorable}*)Σ(?!\p{Case_Ignorable}*\p{Cased}))", R"(\1ς)",
                                      true, RegexDialect::Re2);
  return replacer.apply(text);
}

}  // namespace

std::string with_unicode_case(const std::string& text, LetterCase wanted) {
  const std::string prepared = wanted == LetterCase::Upper ? text : with_final_sigmas(text);
  std::string result;
  for (std::string_view rest = prepared; !rest.empty();) {
    append_in_case(result, static_cast<utf8proc_int32_t>(take_character(rest).value_or(kReplacementCharacter)), wanted);
  }
  return result;
}

}  // namespace weft::tf
