// JavaScript's regular expressions in place of PCRE2, to keep a page's download small.
#include "ops/regex_replacer.h"

#include "platform/wasm/host.h"

WEFT_IMPORT(int, replace,
            (const char* text, std::size_t text_size, const char* pattern, std::size_t pattern_size,
             const char* rewrite, std::size_t rewrite_size, bool is_global, bool is_re2));

/// The name that RegexReplacer keeps its pattern under.
struct pcre2_real_code_8 {
  std::string pattern;
};

namespace weft {

RegexReplacer::RegexReplacer(const Check& check, std::string_view pattern, std::string_view rewrite, bool global,
                             RegexDialect dialect)
    : check_(check),
      code_(new pcre2_real_code_8{std::string(pattern)}),
      replacement_(rewrite),
      global_(global),
      dialect_(dialect) {
  apply("");
}

std::string RegexReplacer::apply(const std::string& text) const {
  const std::string& pattern = code_->pattern;
  const int status = host_replace(text.data(), text.size(), pattern.data(), pattern.size(), replacement_.data(),
                                  replacement_.size(), global_, dialect_ == RegexDialect::Re2);
  std::string result = platform::take_host_reply();
  check_(status == 0, "{}", result);
  return result;
}

}  // namespace weft
