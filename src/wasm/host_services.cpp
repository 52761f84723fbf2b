// Stand-ins for the sources that this build leaves out. JavaScript does their work, or they say that nothing can.
#include "capi/table.h"
#include "core/machine.h"
#include "ops/regex_replacer.h"
#include "wasm/host.h"

/// A result of any length waits in JavaScript until it is fetched.
WEFT_IMPORT(host, textSize) std::size_t host_text_size();
WEFT_IMPORT(host, takeText) void host_take_text(char* text);
WEFT_IMPORT(host, replace)
int host_replace(const char* text, std::size_t text_size, const char* pattern, std::size_t pattern_size,
                 const char* rewrite, std::size_t rewrite_size, bool global, bool is_re2);
WEFT_IMPORT(host, threads) int host_threads();

/// The name that RegexReplacer keeps its pattern under.
struct pcre2_real_code_8 {
  std::string pattern;
};

namespace weft {
namespace {

std::string take_host_text() {
  std::string text(host_text_size(), '\0');
  host_take_text(text.data());
  return text;
}

}  // namespace

void wasm::throw_host_error() { throw Error(take_host_text()); }

/// What each function of `weft::io` that this build leaves out comes to.
WEFT_EXPORT(weft_refuse_io) void weft_refuse_io() {
  throw Error("files and image codecs need weft's native engine, and this is the WebAssembly one");
}

int available_cores() { return host_threads(); }

/// Half of the address space, as some browsers give no more.
std::int64_t available_memory() { return std::int64_t{2} << 30; }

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
  std::string result = take_host_text();
  check_(status == 0, "{}", result);
  return result;
}

capi::Rows capi::file_services() { return {}; }

}  // namespace weft
