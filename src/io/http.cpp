#include "io/http.h"

#include <curl/curl.h>
#include <dlfcn.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <exception>
#include <memory>
#include <thread>

#include "core/check.h"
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

HttpClient::Exchange HttpClient::send_once(const std::string& url, std::span<const FormFile> files,
                                           const Progress& on_progress) {
  const Curl& curl = Curl::get();
  Exchange exchange{
      .on_progress = &on_progress, .uploads = !files.empty(), .timeout_seconds = options_.timeout_seconds};

  std::unique_ptr<curl_slist, decltype(curl.slist_free_all)> headers(nullptr, curl.slist_free_all);
  const auto add_header = [&](const std::string& line) {
    headers.reset(curl.slist_append(headers.release(), line.c_str()));
  };
  add_header("Expect:");  // Or else an upload first waits for an answer that many servers never send.
  if (origin_of(url) == home_origin_) {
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
  curl.easy_setopt(handle_, CURLOPT_ACCEPT_ENCODING, "");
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
  const char* redirect = nullptr;
  curl.easy_getinfo(handle_, CURLINFO_REDIRECT_URL, &redirect);
  if (redirect != nullptr) exchange.redirect = redirect;
  curl.easy_reset(handle_);  // Forgets the pointers into this frame, and keeps the connection.
  return exchange;
}

std::string HttpClient::request(std::string_view url, std::span<const FormFile> files, const Progress& on_progress) {
  constexpr int kMaxRedirects = 20;
  // A query often holds a token, which does not belong in a log.
  const Check check{without_query(url)};
  std::string target(url);
  int redirects = 0;
  int retries = 0;
  while (true) {
    last_origin_ = origin_of(target);
    Exchange exchange = send_once(target, files, on_progress);
    if (exchange.exception) std::rethrow_exception(exchange.exception);
    check(!exchange.too_large && exchange.code != CURLE_FILESIZE_EXCEEDED,
          "the download exceeds the limit of {} bytes (limits().file_bytes)", limits().file_bytes);
    const long status = exchange.status;
    const bool answered = exchange.code == CURLE_OK;
    if (answered && (status / 100 == 2 || (status == 303 && !files.empty()))) return std::move(exchange.body);

    // Redirects are followed here, since libcurl would send the user's headers on to any host.
    if (answered && !exchange.redirect.empty()) {
      check(++redirects <= kMaxRedirects, "more than {} redirects", kMaxRedirects);
      check(is_http(exchange.redirect), "redirected to {}, which is not HTTP", exchange.redirect);
      target = exchange.redirect;
      check(allowed_origins_.empty() ||
                std::count(allowed_origins_.begin(), allowed_origins_.end(), origin_of(target)) > 0,
            "redirected to another host, {}; allow outside shards only if you trust the model", origin_of(target));
      continue;
    }
    const bool transient = answered ? status == 408 || status == 429 || status >= 500 : is_transient(exchange.code);
    if (!transient || retries >= options_.retries) {
      const std::string attempts = retries > 0 ? fmt::format(" ({} attempts)", retries + 1) : "";
      check(answered, "the request failed: {}{}", exchange.error, attempts);
      check.fail("the server answered with HTTP status {}{}{}", status, status == 404 ? " (not found)" : "", attempts);
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(100 << std::min(retries++, 6)));
  }
}

std::string HttpClient::get(std::string_view url, const Progress& on_progress) { return request(url, {}, on_progress); }

void HttpClient::post(std::string_view url, std::span<const FormFile> files, const Progress& on_progress) {
  request(url, files, on_progress);
}

}  // namespace weft::io
