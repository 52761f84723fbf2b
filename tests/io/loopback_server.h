#pragma once

#include <functional>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

namespace weft::test {

struct HttpRequest {
  /// The path and the query.
  std::string target;
  /// The request line and the headers.
  std::string head;
  std::string body;
};

/// The bytes of an answer. Each of `headers` ends in CRLF.
std::string http_answer(int status, const std::string& body = {}, const std::string& headers = {});

/// Answers one request for each connection, on a free port of 127.0.0.1.
class LoopbackServer {
 public:
  /// The answer that says nothing until the client gives up.
  static constexpr const char* kSilence = "(silence)";

  explicit LoopbackServer(std::function<std::string(const HttpRequest&)> answer);
  ~LoopbackServer();

  std::string url(const std::string& target) const { return "http://127.0.0.1:" + std::to_string(port_) + target; }
  std::vector<HttpRequest> requests() const;

 private:
  void serve(int connection);

  std::function<std::string(const HttpRequest&)> answer_;
  int listener_;
  int port_ = 0;
  mutable std::mutex mutex_;
  std::vector<HttpRequest> requests_;
  std::thread thread_;
};

}  // namespace weft::test
