// Node's `fetch` and `URL` in place of libcurl. JavaScript never has the engine upload.
#include "io/http_transport.h"

#include "core/check.h"
#include "platform/wasm/host.h"
#include "weft/limits.h"

/// The reply is a line of JSON, and then the body.
WEFT_IMPORT(int, httpGet, (const char* url, double timeout_seconds, double most_bytes));
/// The reply is JSON.
WEFT_IMPORT(int, parseUrl, (const char* url, const char* base));

namespace weft::io {

HttpUrl parse_http_url(std::string_view url, std::string_view base) {
  const int status = host_parseUrl(std::string(url).c_str(), std::string(base).c_str());
  const std::string reply = platform::take_host_reply();
  Check{url}(status == 0, "this is not a valid URL");
  const Json parts = Json::parse(reply);
  return {
      .whole = parts.get_string("href"), .origin = parts.get_string("origin"), .path = parts.get_string("pathname")};
}

HttpTransport::HttpTransport() = default;
HttpTransport::~HttpTransport() = default;

HttpResponse HttpTransport::send(const HttpRequest& request, const HttpOptions& options,
                                 const Progress& /*on_progress*/) {
  const Check check{request.url};
  check(request.files.empty() && options.headers.empty(), "the WebAssembly engine sends no files and no headers");
  const int status =
      host_httpGet(request.url.c_str(), options.timeout_seconds, static_cast<double>(limits().file_bytes));
  std::string reply = platform::take_host_reply();
  check(status == 0, "the request failed: {}", reply);
  const std::size_t head_bytes = reply.find('\n');
  const Json head = Json::parse(std::string_view(reply).substr(0, head_bytes));
  reply.erase(0, head_bytes + 1);
  return {.failure = static_cast<HttpResponse::Failure>(head.get_int("failure")),
          .error = head.get_string("error"),
          .status = static_cast<long>(head.get_int("status")),
          .redirect = head.get_string("redirect"),
          .retry_after_seconds = head.get_int("retryAfterSeconds"),
          .body = std::move(reply)};
}

}  // namespace weft::io
