#include "io/http.h"

#include <curl/curl.h>
#include <dlfcn.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <exception>
#include <memory>
#include <thread>
#include <utility>

#include "core/check.h"
#include "engine/thread_state.h"
#include "io/url.h"
#include "weft/limits.h"

namespace weft::io {
namespace {

/// Linking libcurl would load some thirty shared libraries at every start.
class Curl {
  void* library_ = open_library();

 public:
  static const Curl& get() {
    static const Curl curl;
    return curl;
  }

#define WEFT_CURL_FUNCTION(name) \
  decltype(&curl_##name) name = reinterpret_cast<decltype(&curl_##name)>(find("curl_" #name))
  WEFT_CURL_FUNCTION(global_init);
  WEFT_CURL_FUNCTION(easy_init);
  WEFT_CURL_FUNCTION(easy_reset);
  WEFT_CURL_FUNCTION(easy_cleanup);
  WEFT_CURL_FUNCTION(easy_setopt);
  WEFT_CURL_FUNCTION(easy_perform);
  WEFT_CURL_FUNCTION(easy_getinfo);
  WEFT_CURL_FUNCTION(easy_strerror);
  WEFT_CURL_FUNCTION(slist_append);
  WEFT_CURL_FUNCTION(slist_free_all);
  WEFT_CURL_FUNCTION(mime_init);
  WEFT_CURL_FUNCTION(mime_addpart);
  WEFT_CURL_FUNCTION(mime_name);
  WEFT_CURL_FUNCTION(mime_filename);
  WEFT_CURL_FUNCTION(mime_type);
  WEFT_CURL_FUNCTION(mime_data);
  WEFT_CURL_FUNCTION(mime_free);
#undef WEFT_CURL_FUNCTION

 private:
  Curl() { Check{"libcurl"}(global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK, "cannot be initialised"); }

  static void* open_library() {
    void* library = dlopen("libcurl.so.4", RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr) fail("HTTP needs libcurl (Debian's package libcurl4): {}", dlerror());
    return library;
  }
  void* find(const char* name) const {
    void* function = dlsym(library_, name);
    Check{"libcurl"}(function != nullptr, "this version is too old: it lacks {}", name);
    return function;
  }
};

/// Without a slash at its end.
std::string_view path_of(std::string_view url) {
  const std::string_view path = without_query(url).substr(root_of(url).size());
  return path.substr(0, path.find_last_not_of('/') + 1);
}

void pause_for(std::chrono::milliseconds pause) {
  constexpr std::chrono::milliseconds kSlice{100};
  for (; pause.count() > 0; pause -= kSlice) {
    thread_state.run.throw_if_cancelled();
    std::this_thread::sleep_for(std::min(pause, kSlice));
  }
}

bool is_transient(CURLcode code) {
  return code == CURLE_COULDNT_CONNECT || code == CURLE_OPERATION_TIMEDOUT || code == CURLE_PARTIAL_FILE ||
         code == CURLE_GOT_NOTHING || code == CURLE_SEND_ERROR || code == CURLE_RECV_ERROR ||
         code == CURLE_HTTP2_STREAM;
}

}  // namespace

/// One request and its answer. Its callbacks run inside C code, so they keep an exception for later.
struct HttpClient::Exchange {
  using Clock = std::chrono::steady_clock;

  const Progress* on_progress = nullptr;
  bool uploads = false;
  double timeout_seconds = 0;

  Clock::time_point last_activity = Clock::now();
  curl_off_t transferred = 0;
  std::exception_ptr exception;
  bool too_large = false;

  CURLcode code = CURLE_OK;
  std::string error;
  long status = 0;
  std::string redirect;
  curl_off_t retry_after_seconds = 0;
  std::string body;

  static std::size_t on_data(char* data, std::size_t, std::size_t bytes, void* context) {
    auto& self = *static_cast<Exchange*>(context);
    self.too_large = self.body.size() + bytes > static_cast<std::uint64_t>(limits().file_bytes);
    if (self.too_large) return 0;
    try {
      self.body.append(data, bytes);
    } catch (...) {
      self.exception = std::current_exception();
      return 0;
    }
    return bytes;
  }

  static int on_tick(void* context, curl_off_t down_total, curl_off_t down, curl_off_t up_total, curl_off_t up) {
    auto& self = *static_cast<Exchange*>(context);
    if (down + up == self.transferred) {
      return std::chrono::duration<double>(Clock::now() - self.last_activity).count() > self.timeout_seconds;
    }
    self.transferred = down + up;
    const curl_off_t total = self.uploads ? up_total : down_total;
    try {
      if (*self.on_progress && total > 0) (*self.on_progress)(static_cast<double>(self.uploads ? up : down) / total);
    } catch (...) {
      self.exception = std::current_exception();
      return 1;
    }
    self.last_activity = Clock::now();
    return 0;
  }
};

/// What is sent next. Redirects change it.
struct HttpClient::Request {
  std::string url;
  /// None for a GET.
  std::span<const FormFile> files = {};
  bool with_headers = true;
  bool decodes = true;

  void follow(const Exchange& redirect, const Check& check) {
    const std::string& to = redirect.redirect;
    check(is_http(to), "redirected to {}, which is not HTTP", to);
    // 307 and 308 say that nothing was stored, and ask for the same request elsewhere. 302 and 303 lead to the result.
    if (!files.empty() && redirect.status != 307 && redirect.status != 308) {
      check(redirect.status != 301 && path_of(to) != path_of(url), "the address has moved; save to {} instead", to);
      files = {};
    }
    url = to;
  }
};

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
  handle_ = Curl::get().easy_init();
  check(handle_ != nullptr, "libcurl cannot start a request");
}

HttpClient::~HttpClient() { Curl::get().easy_cleanup(handle_); }

HttpClient::Exchange HttpClient::send_once(const Request& request, const Progress& on_progress) {
  const std::string& url = request.url;
  const std::span<const FormFile> files = request.files;
  const Curl& curl = Curl::get();
  Exchange exchange{
      .on_progress = &on_progress, .uploads = !files.empty(), .timeout_seconds = options_.timeout_seconds};

  std::unique_ptr<curl_slist, decltype(curl.slist_free_all)> headers(nullptr, curl.slist_free_all);
  const auto add_header = [&](const std::string& line) {
    headers.reset(curl.slist_append(headers.release(), line.c_str()));
  };
  add_header("Expect:");  // Or else an upload first waits for an answer that many servers never send.
  if (request.with_headers) {
    for (const auto& [name, value] : options_.headers) add_header(value.empty() ? name + ";" : name + ": " + value);
  }
  const std::unique_ptr<curl_mime, decltype(curl.mime_free)> form(curl.mime_init(handle_), curl.mime_free);
  for (const FormFile& file : files) {
    curl_mimepart* part = curl.mime_addpart(form.get());
    curl.mime_name(part, std::string(file.name).c_str());
    curl.mime_filename(part, std::string(file.name).c_str());
    curl.mime_type(part, std::string(file.content_type).c_str());
    const CURLcode copied = curl.mime_data(part, file.bytes.empty() ? "" : file.bytes.data(), file.bytes.size());
    Check{url}(copied == CURLE_OK, "cannot send {}: {}", file.name, curl.easy_strerror(copied));
  }

  char error[CURL_ERROR_SIZE] = {};
  const std::string escaped = percent_encode(url, [](unsigned char c) { return c > ' ' && c < 0x7F; });
  curl.easy_setopt(handle_, CURLOPT_URL, escaped.c_str());
  curl.easy_setopt(handle_, CURLOPT_HTTPHEADER, headers.get());
  if (!files.empty()) curl.easy_setopt(handle_, CURLOPT_MIMEPOST, form.get());
  curl.easy_setopt(handle_, CURLOPT_USERAGENT, "weft");
  if (request.decodes) curl.easy_setopt(handle_, CURLOPT_ACCEPT_ENCODING, "");
  curl.easy_setopt(handle_, CURLOPT_NOSIGNAL, 1L);
  curl.easy_setopt(handle_, CURLOPT_CONNECTTIMEOUT_MS,
                   std::lround(std::ceil(std::min(options_.timeout_seconds, 1e6) * 1e3)));
  curl.easy_setopt(handle_, CURLOPT_MAXFILESIZE_LARGE, static_cast<curl_off_t>(limits().file_bytes));
  curl.easy_setopt(handle_, CURLOPT_ERRORBUFFER, error);
  curl.easy_setopt(handle_, CURLOPT_WRITEFUNCTION, &Exchange::on_data);
  curl.easy_setopt(handle_, CURLOPT_WRITEDATA, &exchange);
  curl.easy_setopt(handle_, CURLOPT_XFERINFOFUNCTION, &Exchange::on_tick);
  curl.easy_setopt(handle_, CURLOPT_XFERINFODATA, &exchange);
  curl.easy_setopt(handle_, CURLOPT_NOPROGRESS, 0L);

  exchange.code = curl.easy_perform(handle_);
  exchange.error = error[0] != '\0' ? error : curl.easy_strerror(exchange.code);
  if (exchange.code == CURLE_ABORTED_BY_CALLBACK) {
    exchange.code = CURLE_OPERATION_TIMEDOUT;
    exchange.error = fmt::format("timed out after {} seconds without data", options_.timeout_seconds);
  }
  curl.easy_getinfo(handle_, CURLINFO_RESPONSE_CODE, &exchange.status);
  curl.easy_getinfo(handle_, CURLINFO_RETRY_AFTER, &exchange.retry_after_seconds);
  const char* redirect = nullptr;
  curl.easy_getinfo(handle_, CURLINFO_REDIRECT_URL, &redirect);
  if (redirect != nullptr) exchange.redirect = redirect;
  curl.easy_reset(handle_);  // Forgets the pointers into this frame, and keeps the connection.
  return exchange;
}

std::string HttpClient::fetch(Request request, const Progress& on_progress) {
  constexpr int kMaxRedirects = 20;
  const std::string first_url = request.url;
  const Check check{first_url};
  int redirects = 0;
  int retries = 0;
  while (true) {
    // Redirects are followed here, since libcurl would send the user's headers on to any host.
    request.with_headers = request.with_headers && origin_of(request.url) == home_origin_;
    Exchange exchange = send_once(request, on_progress);
    if (exchange.exception) std::rethrow_exception(exchange.exception);
    check(!exchange.too_large && exchange.code != CURLE_FILESIZE_EXCEEDED,
          "the download exceeds the limit of {} bytes (limits().file_bytes)", limits().file_bytes);
    const long status = exchange.status;
    const bool uploads = !request.files.empty();
    // Some servers name a character set as the encoding. Browsers take such a body as it is.
    const bool is_undecodable = exchange.code == CURLE_BAD_CONTENT_ENCODING;
    if (is_undecodable && !uploads && std::exchange(request.decodes, false)) continue;
    const bool answered = exchange.code == CURLE_OK || is_undecodable;
    if (answered && (status / 100 == 2 || (status == 303 && uploads))) return std::move(exchange.body);
    if (answered && !exchange.redirect.empty()) {
      check(++redirects <= kMaxRedirects, "more than {} redirects", kMaxRedirects);
      request.follow(exchange, check);
      continue;
    }
    // A server may have stored an upload whose answer was lost.
    const bool may_pass = uploads    ? exchange.code == CURLE_COULDNT_CONNECT
                          : answered ? status == 408 || status == 429 || status >= 500
                                     : is_transient(exchange.code);
    const std::int64_t wait_seconds = exchange.retry_after_seconds;
    if (!may_pass || retries >= options_.retries || static_cast<double>(wait_seconds) > options_.timeout_seconds) {
      const std::string attempts = retries > 0 ? fmt::format(" ({} attempts)", retries + 1) : "";
      check(answered, "the request failed: {}{}", exchange.error, attempts);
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
