// HTTP and HTTPS.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/http_transport.h"

namespace weft::io {

/// Keeps its connection between requests. Follows redirects, retries downloads, and throws on any status but 2xx.
class HttpClient {
 public:
  /// The options' headers go to the host of `home_url` alone.
  HttpClient(std::string_view home_url, HttpOptions options);

  std::string get(std::string_view url, const Progress& on_progress = {});
  /// As multipart/form-data.
  void post(std::string_view url, std::span<const FormFile> files, const Progress& on_progress = {});

 private:
  std::string fetch(HttpRequest request, const Progress& on_progress);

  std::string home_origin_;
  HttpOptions options_;
  HttpTransport transport_;
};

}  // namespace weft::io
