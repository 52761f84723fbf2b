#include "io/url.h"

#include <algorithm>
#include <cctype>
#include <charconv>

#include "core/check.h"
#include "core/secrets.h"
#include "core/text.h"
#include "io/http_transport.h"
#include "platform/paths.h"
#include "weft/io.h"

namespace weft::io {

std::string scheme_of(std::string_view url) {
  const std::size_t end = url.find("://");
  if (end == std::string_view::npos) return {};
  const std::string_view scheme = url.substr(0, end);
  const auto allowed = [](unsigned char c) { return std::isalnum(c) || c == '+' || c == '-' || c == '.' || c == '_'; };
  return std::all_of(scheme.begin(), scheme.end(), allowed) ? lower_case(scheme) : std::string();
}

std::string_view after_scheme(std::string_view url) { return url.substr(url.find("://") + 3); }

bool is_http(std::string_view url) {
  const std::string scheme = scheme_of(url);
  return scheme == "http" || scheme == "https";
}

std::optional<std::string> local_path(std::string_view url) {
  const std::string scheme = scheme_of(url);
  if (scheme.empty()) return std::string(url);
  if (scheme == "file") return platform::path_in_file_url(after_scheme(url));
  return std::nullopt;
}

std::string origin_of(std::string_view url) { return is_http(url) ? parse_http_url(url).origin : ""; }

std::string hub_model_url(std::string_view url) {
  const std::string origin = origin_of(url);
  const bool is_hub = origin == "https://tfhub.dev" || origin == "https://www.kaggle.com";
  if (!is_hub || without_query(url) != url) return std::string(url);
  const char* file = has_extension(url, ".json") ? "" : url.ends_with('/') ? "model.json" : "/model.json";
  return std::string(url) + file + "?tfjs-format=file";
}

std::string sibling(std::string_view url, std::string_view name) {
  const std::string_view path = without_query(url);
  if (!is_http(url)) return std::string(platform::folder_prefix(path)).append(name);
  const bool has_own_query = name.find('?') != std::string_view::npos;
  return parse_http_url("./" + std::string(name), path).whole.append(has_own_query ? "" : url.substr(path.size()));
}

std::string percent_encode(std::string_view text, bool (*keep)(unsigned char)) {
  std::string encoded;
  for (const unsigned char c : text) {
    if (keep(c)) {
      encoded += static_cast<char>(c);
    } else {
      encoded += fmt::format("%{:02X}", c);
    }
  }
  return encoded;
}

std::string percent_decode(std::string_view text) {
  std::string decoded;
  for (std::size_t i = 0; i < text.size(); ++i) {
    unsigned char byte = text[i];
    const char* digits = text.data() + i + 1;
    unsigned char escaped = 0;
    if (byte == '%' && i + 2 < text.size() && std::from_chars(digits, digits + 2, escaped, 16).ptr == digits + 2) {
      byte = escaped;
      i += 2;
    }
    decoded += static_cast<char>(byte);
  }
  return decoded;
}

bool has_extension(std::string_view url, std::string_view extension) {
  return lower_case(without_query(url)).ends_with(extension);
}

}  // namespace weft::io
