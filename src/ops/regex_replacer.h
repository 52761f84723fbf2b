#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "core/check.h"

struct pcre2_real_code_8;

namespace weft {

enum class RegexDialect : std::uint8_t {
  JavaScript,
  /// An empty match does not count where the last match ended, and flags may start the pattern.
  Re2,
};

/// Replaces matches in UTF-8 text. PCRE2's limit on backtracking makes a runaway pattern an error.
class RegexReplacer {
 public:
  /// In `rewrite`, a backslash and a digit stand for that group, as they do in TensorFlow.
  RegexReplacer(const Check& check, std::string_view pattern, std::string_view rewrite, bool global,
                RegexDialect dialect = RegexDialect::JavaScript);

  std::string apply(const std::string& text) const;

 private:
  Check check_;
  std::shared_ptr<pcre2_real_code_8> code_;
  std::string replacement_;
  bool global_;
  RegexDialect dialect_;
};

}  // namespace weft
