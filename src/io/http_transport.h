// One request and its answer. `HttpClient` decides what follows from it.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "weft/io.h"

namespace weft::io {

struct FormFile {
  std::string_view name;
  std::string_view content_type;
  std::string_view bytes;
};

struct HttpRequest {
  std::string url;
  /// None for a GET.
  std::span<const FormFile> files = {};
  bool with_headers = true;
  /// Whether a compressed body is welcome.
  bool decodes = true;
};

struct HttpResponse {
  enum class Failure : std::uint8_t { None, NoConnection, Transient, Undecodable, TooLarge, Other };

  Failure failure = Failure::None;
  std::string error;
  long status = 0;
  /// As a whole URL.
  std::string redirect;
  std::int64_t retry_after_seconds = 0;
  std::string body;
};

/// An HTTP URL as the transport itself reads it, so that what is checked is the host and path that are asked.
struct HttpUrl {
  std::string whole;
  /// The scheme, the host and any port other than the scheme's own, in lower case.
  std::string origin;
  /// With its escapes, and without "." and "..".
  std::string path;
};

/// `url` may be relative to `base`. Throws if it is malformed.
HttpUrl parse_http_url(std::string_view url, std::string_view base = {});

/// libcurl or, under WebAssembly, the host. It may keep its connection between requests.
class HttpTransport {
 public:
  HttpTransport();
  HttpTransport(const HttpTransport&) = delete;
  HttpTransport& operator=(const HttpTransport&) = delete;
  ~HttpTransport();

  HttpResponse send(const HttpRequest& request, const HttpOptions& options, const Progress& on_progress);

 private:
  void* handle_ = nullptr;
};

}  // namespace weft::io
