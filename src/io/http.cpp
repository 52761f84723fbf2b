#include "io/http.h"

#include <algorithm>
#include <chrono>
#include <thread>
#include <utility>

#include "core/check.h"
#include "engine/thread_state.h"
#include "io/url.h"
#include "weft/limits.h"

namespace weft::io {
namespace {

/// Without a slash at its end.
std::string path_of(std::string_view url) {
  const std::string path = parse_http_url(url).path;
  return path.substr(0, path.find_last_not_of('/') + 1);
}

void pause_for(std::chrono::milliseconds pause) {
  constexpr std::chrono::milliseconds kSlice{100};
  for (; pause.count() > 0; pause -= kSlice) {
    thread_state.run.throw_if_cancelled();
    std::this_thread::sleep_for(std::min(pause, kSlice));
  }
}

void follow_redirect(HttpRequest& request, const HttpResponse& redirect, const Check& check) {
  const std::string& to = redirect.redirect;
  check(is_http(to), "redirected to {}, which is not HTTP", to);
  // 307 and 308 say that nothing was stored, and ask for the same request elsewhere. 302 and 303 lead to the result.
  if (!request.files.empty() && redirect.status != 307 && redirect.status != 308) {
    check(redirect.status != 301 && path_of(to) != path_of(request.url), "the address has moved; save to {} instead",
          to);
    request.files = {};
  }
  request.url = to;
}

}  // namespace

HttpClient::HttpClient(std::string_view home_url, HttpOptions options)
    : home_origin_(origin_of(home_url)), options_(std::move(options)) {
  const Check check{home_url};
  check(options_.timeout_seconds > 0, "the timeout must be positive, got {}", options_.timeout_seconds);
  constexpr std::string_view kLineBreaks("\r\n\0", 3);
  for (const auto& [name, value] : options_.headers) {
    check(!name.empty() && name.find_first_of(": ;") == std::string::npos &&
              (name + value).find_first_of(kLineBreaks) == std::string::npos,
          "the header {} has a line break, or its name is not one word", Json(name).brief());
  }
}

std::string HttpClient::fetch(HttpRequest request, const Progress& on_progress) {
  using Failure = HttpResponse::Failure;
  constexpr int kMaxRedirects = 20;
  const std::string first_url = request.url;
  const Check check{first_url};
  int redirects = 0;
  int retries = 0;
  while (true) {
    // Redirects are followed here, since libcurl would send the user's headers on to any host.
    request.with_headers = request.with_headers && origin_of(request.url) == home_origin_;
    HttpResponse response = transport_.send(request, options_, on_progress);
    check(response.failure != Failure::TooLarge, "the download exceeds the limit of {} bytes (limits().file_bytes)",
          limits().file_bytes);
    const long status = response.status;
    const bool uploads = !request.files.empty();
    // Some servers name a character set as the encoding. Browsers take such a body as it is.
    const bool is_undecodable = response.failure == Failure::Undecodable;
    if (is_undecodable && !uploads && std::exchange(request.decodes, false)) continue;
    const bool answered = response.failure == Failure::None || is_undecodable;
    if (answered && (status / 100 == 2 || (status == 303 && uploads))) return std::move(response.body);
    if (answered && !response.redirect.empty()) {
      check(++redirects <= kMaxRedirects, "more than {} redirects", kMaxRedirects);
      follow_redirect(request, response, check);
      continue;
    }
    // A server may have stored an upload whose answer was lost.
    const bool may_pass = uploads ? response.failure == Failure::NoConnection
                          : answered
                              ? status == 408 || status == 429 || status >= 500
                              : response.failure == Failure::NoConnection || response.failure == Failure::Transient;
    const std::int64_t wait_seconds = response.retry_after_seconds;
    if (!may_pass || retries >= options_.retries || static_cast<double>(wait_seconds) > options_.timeout_seconds) {
      const std::string attempts = retries > 0 ? fmt::format(" ({} attempts)", retries + 1) : "";
      check(answered, "the request failed: {}{}", response.error, attempts);
      check.fail("the server answered with HTTP status {}{}{}{}", status, status == 404 ? " (not found)" : "", attempts,
                 wait_seconds > 0 ? fmt::format(", and asks to try again in {} seconds", wait_seconds) : "");
    }
    pause_for(std::chrono::milliseconds(std::max<std::int64_t>(1000 * wait_seconds, 100 << std::min(retries++, 6))));
  }
}

std::string HttpClient::get(std::string_view url, const Progress& on_progress) {
  return fetch({.url = std::string(url)}, on_progress);
}

void HttpClient::post(std::string_view url, std::span<const FormFile> files, const Progress& on_progress) {
  fetch({.url = std::string(url), .files = files}, on_progress);
}

}  // namespace weft::io
