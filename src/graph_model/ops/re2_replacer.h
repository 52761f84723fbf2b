#pragma once

#include "ops/regex_replacer.h"

namespace weft::tf {

/// Takes patterns in TensorFlow's syntax, which is RE2's, and gives them RE2's meaning in PCRE2 and in JavaScript.
class Re2Replacer {
 public:
  enum class Scope : std::uint8_t { First, All, Whole };

  /// `op` must outlive this.
  Re2Replacer(std::string_view op, std::string_view pattern, std::string_view rewrite, Scope scope);

  /// Throws for malformed UTF-8 where RE2 would treat that otherwise.
  std::string apply(const std::string& text) const;

 private:
  std::string pattern_;
  RegexReplacer replacer_;
  /// Patterns for which RE2 and PCRE2 differ on malformed UTF-8. In RE2, one that can match the empty text matches
  /// between malformed bytes, and one with a wide class matches overlong forms and surrogates.
  bool matches_nothing_;
  bool has_wide_class_ = false;
};

}  // namespace weft::tf
