#include <curl/curl.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <exception>
#include <memory>

#include "core/check.h"
#include "core/text.h"
#include "io/http_transport.h"
#include "io/url.h"
#include "platform/machine.h"
#include "platform/shared_library.h"
#include "weft/limits.h"

namespace weft::io {
namespace {

/// A release has a libcurl of its own. The system's is loaded on first use, as it brings some thirty other libraries.
class Curl {
#ifdef CURL_STATICLIB
#define WEFT_CURL_FUNCTION(name) decltype(&curl_##name) name = &curl_##name
#else
#ifdef __APPLE__
  platform::SharedLibrary library_{"/usr/lib/libcurl.4.dylib", "HTTP needs the system's libcurl"};
#else
  platform::SharedLibrary library_{"libcurl.so.4", "HTTP needs libcurl, which is Debian's package libcurl4"};
#endif
#define WEFT_CURL_FUNCTION(name) decltype(&curl_##name) name = library_.find<decltype(&curl_##name)>("curl_" #name)
#endif

 public:
  static const Curl& get() {
    static const Curl curl;
    return curl;
  }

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
  WEFT_CURL_FUNCTION(url);
  WEFT_CURL_FUNCTION(url_set);
  WEFT_CURL_FUNCTION(url_get);
  WEFT_CURL_FUNCTION(url_cleanup);
  WEFT_CURL_FUNCTION(free);
#undef WEFT_CURL_FUNCTION

 private:
  Curl() { Check{"libcurl"}(global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK, "cannot be initialised"); }
};

HttpResponse::Failure failure_of(CURLcode code) {
  using enum HttpResponse::Failure;
  switch (code) {
    case CURLE_OK:
      return None;
    case CURLE_COULDNT_CONNECT:
      return NoConnection;
    case CURLE_OPERATION_TIMEDOUT:
    case CURLE_ABORTED_BY_CALLBACK:
    case CURLE_PARTIAL_FILE:
    case CURLE_GOT_NOTHING:
    case CURLE_SEND_ERROR:
    case CURLE_RECV_ERROR:
    case CURLE_HTTP2_STREAM:
      return Transient;
    case CURLE_BAD_CONTENT_ENCODING:
      return Undecodable;
    case CURLE_FILESIZE_EXCEEDED:
      return TooLarge;
    default:
      return Other;
  }
}

/// A request in progress. Its callbacks run inside C code, so they keep an exception for later.
struct Exchange {
  using Clock = std::chrono::steady_clock;

  const Progress* on_progress = nullptr;
  bool uploads = false;
  double timeout_seconds = 0;

  Clock::time_point last_activity = Clock::now();
  curl_off_t transferred = 0;
  std::exception_ptr exception;
  bool too_large = false;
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

}  // namespace

HttpUrl parse_http_url(std::string_view url, std::string_view base) {
  const Curl& curl = Curl::get();
  const std::unique_ptr<CURLU, decltype(curl.url_cleanup)> parsed(curl.url(), curl.url_cleanup);
  const auto move_to = [&](std::string_view next) {
    // libcurl refuses spaces and control characters, which people do put in names.
    const std::string escaped = percent_encode(next, [](unsigned char c) { return c > ' ' && c < 0x7F; });
    Check{next}(curl.url_set(parsed.get(), CURLUPART_URL, escaped.c_str(), 0) == CURLUE_OK, "this is not a valid URL");
  };
  const auto part = [&](CURLUPart which, unsigned flags = 0) {
    char* text = nullptr;
    const CURLUcode code = curl.url_get(parsed.get(), which, &text, flags);
    const std::unique_ptr<char, decltype(curl.free)> owner(text, curl.free);
    Check{url}(code == CURLUE_OK || code == CURLUE_NO_PORT, "this is not a valid URL");
    return std::string(text != nullptr ? text : "");
  };
  if (!base.empty()) move_to(base);
  move_to(url);
  const std::string port = part(CURLUPART_PORT, CURLU_NO_DEFAULT_PORT);
  return {
      .whole = part(CURLUPART_URL),
      .origin = lower_case(part(CURLUPART_SCHEME) + "://" + part(CURLUPART_HOST)) + (port.empty() ? "" : ":") + port,
      .path = part(CURLUPART_PATH)};
}

HttpTransport::HttpTransport() : handle_(Curl::get().easy_init()) {
  if (handle_ == nullptr) fail("libcurl cannot start a request");
}

HttpTransport::~HttpTransport() { Curl::get().easy_cleanup(handle_); }

HttpResponse HttpTransport::send(const HttpRequest& request, const HttpOptions& options, const Progress& on_progress) {
  const std::string& url = request.url;
  const std::span<const FormFile> files = request.files;
  const Curl& curl = Curl::get();
  Exchange exchange{.on_progress = &on_progress, .uploads = !files.empty(), .timeout_seconds = options.timeout_seconds};

  std::unique_ptr<curl_slist, decltype(curl.slist_free_all)> headers(nullptr, curl.slist_free_all);
  const auto add_header = [&](const std::string& line) {
    headers.reset(curl.slist_append(headers.release(), line.c_str()));
  };
  add_header("Expect:");  // Or else an upload first waits for an answer that many servers never send.
  if (request.with_headers) {
    for (const auto& [name, value] : options.headers) add_header(value.empty() ? name + ";" : name + ": " + value);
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
  curl.easy_setopt(handle_, CURLOPT_URL, parse_http_url(url).whole.c_str());
  curl.easy_setopt(handle_, CURLOPT_HTTPHEADER, headers.get());
  if (!files.empty()) curl.easy_setopt(handle_, CURLOPT_MIMEPOST, form.get());
  curl.easy_setopt(handle_, CURLOPT_USERAGENT, "weft");
  if (request.decodes) curl.easy_setopt(handle_, CURLOPT_ACCEPT_ENCODING, "");
  curl.easy_setopt(handle_, CURLOPT_NOSIGNAL, 1L);
  curl.easy_setopt(handle_, CURLOPT_CONNECTTIMEOUT_MS,
                   std::lround(std::ceil(std::min(options.timeout_seconds, 1e6) * 1e3)));
  curl.easy_setopt(handle_, CURLOPT_MAXFILESIZE_LARGE, static_cast<curl_off_t>(limits().file_bytes));
  curl.easy_setopt(handle_, CURLOPT_ERRORBUFFER, error);
  curl.easy_setopt(handle_, CURLOPT_WRITEFUNCTION, &Exchange::on_data);
  curl.easy_setopt(handle_, CURLOPT_WRITEDATA, &exchange);
  curl.easy_setopt(handle_, CURLOPT_XFERINFOFUNCTION, &Exchange::on_tick);
  curl.easy_setopt(handle_, CURLOPT_XFERINFODATA, &exchange);
  curl.easy_setopt(handle_, CURLOPT_NOPROGRESS, 0L);

#ifdef CURL_STATICLIB
  if (const std::string bundle = platform::certificate_file(); !bundle.empty()) {
    curl.easy_setopt(handle_, CURLOPT_CAINFO, bundle.c_str());
  }
#endif

  const CURLcode code = curl.easy_perform(handle_);
  HttpResponse response{.failure = exchange.too_large ? HttpResponse::Failure::TooLarge : failure_of(code),
                        .error = error[0] != '\0' ? error : curl.easy_strerror(code),
                        .body = std::move(exchange.body)};
  if (code == CURLE_ABORTED_BY_CALLBACK) {
    response.error = fmt::format("timed out after {} seconds without data", options.timeout_seconds);
  }
  curl.easy_getinfo(handle_, CURLINFO_RESPONSE_CODE, &response.status);
  curl_off_t retry_after = 0;
  curl.easy_getinfo(handle_, CURLINFO_RETRY_AFTER, &retry_after);
  response.retry_after_seconds = retry_after;
  const char* redirect = nullptr;
  curl.easy_getinfo(handle_, CURLINFO_REDIRECT_URL, &redirect);
  if (redirect != nullptr) response.redirect = redirect;
  curl.easy_reset(handle_);  // Forgets the pointers into this frame, and keeps the connection.
  if (exchange.exception) std::rethrow_exception(exchange.exception);
  return response;
}

}  // namespace weft::io
