#include "core/secrets.h"

#include <algorithm>

#include "core/text.h"

namespace weft {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;

bool ends_with_http(std::string_view text) {
  const std::string tail = lower_case(text.substr(text.size() - std::min<std::size_t>(text.size(), 5)));
  return tail.ends_with("http") || tail == "https";
}

/// A URL in a sentence ends before the punctuation that follows it.
std::string_view url_at_start(std::string_view text) {
  text = text.substr(0, text.find_first_of(" \n"));
  return text.substr(0, text.find_last_not_of(":;,.'\")") + 1);
}

/// The length of the "user:password@" at the start of what follows a URL's "://". People type passwords with slashes,
/// question marks and spaces in them, so where no valid port follows the colon, this reaches to the line's last '@'.
std::size_t userinfo_length(std::string_view after_scheme) {
  const std::string_view line = after_scheme.substr(0, after_scheme.find('\n'));
  const std::string_view authority = line.substr(0, line.find_first_of("/?# "));
  const std::size_t host = authority.rfind('@') + 1;
  const std::size_t colon = authority.find(':', host);
  const bool is_valid = colon == kNowhere || authority[host] == '[' ||
                        url_at_start(authority).find_first_not_of("0123456789", colon + 1) == kNowhere;
  return is_valid ? host : line.rfind('@') + 1;
}

}  // namespace

std::string_view without_query(std::string_view url) {
  const std::size_t mark = url.find("://");
  const std::string scheme = mark == kNowhere ? "" : lower_case(url.substr(0, mark));
  if (scheme != "http" && scheme != "https") return url;
  // This names files in messages, so it must not cut a password in two, even where that makes the URL malformed.
  return url.substr(0, url.find_first_of("?#", mark + 3 + userinfo_length(url.substr(mark + 3))));
}

std::string without_secrets(std::string_view text) {
  std::string shown;
  for (std::size_t mark = 0; (mark = text.find("://")) != kNowhere;) {
    const bool is_http = ends_with_http(text.substr(0, mark));
    shown += text.substr(0, mark + 3);
    text.remove_prefix(mark + 3);
    text.remove_prefix(userinfo_length(text));
    if (!is_http) continue;
    const std::string_view url = url_at_start(text);
    shown += url.substr(0, url.find('?'));
    text.remove_prefix(url.size());
  }
  return shown.append(text);
}

}  // namespace weft
