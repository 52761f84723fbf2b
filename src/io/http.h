// HTTP and HTTPS through libcurl, which is loaded on first use.
#pragma once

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

/// Keeps its connection between requests. Follows redirects, retries downloads, and throws on any status but 2xx.
class HttpClient {
 public:
  /// The options' headers go to the host of `home_url` alone.
  HttpClient(std::string_view home_url, HttpOptions options);
  HttpClient(const HttpClient&) = delete;
  HttpClient& operator=(const HttpClient&) = delete;
  ~HttpClient();

  std::string get(std::string_view url, const Progress& on_progress = {});
  /// As multipart/form-data.
  void post(std::string_view url, std::span<const FormFile> files, const Progress& on_progress = {});

 private:
  struct Exchange;
  struct Request;

  std::string fetch(Request request, const Progress& on_progress);
  Exchange send_once(const Request& request, const Progress& on_progress);

  std::string home_origin_;
  HttpOptions options_;
  void* handle_ = nullptr;
};

}  // namespace weft::io
