#include "io/loopback_server.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cstdlib>
#include <stdexcept>

namespace weft::test {

std::string http_answer(int status, const std::string& body, const std::string& headers) {
  return "HTTP/1.1 " + std::to_string(status) +
         " Status\r\nConnection: close\r\nContent-Length: " + std::to_string(body.size()) + "\r\n" + headers + "\r\n" +
         body;
}

LoopbackServer::LoopbackServer(std::function<std::string(const HttpRequest&)> answer)
    : answer_(std::move(answer)), listener_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  setenv("no_proxy", "127.0.0.1", 1);
  sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  if (bind(listener_, generic, size) != 0 || listen(listener_, 8) != 0 || getsockname(listener_, generic, &size) != 0) {
    throw std::runtime_error("cannot listen on 127.0.0.1");
  }
  port_ = ntohs(address.sin_port);
  thread_ = std::thread([this] {
    for (int connection = 0; (connection = accept(listener_, nullptr, nullptr)) >= 0; close(connection))
      serve(connection);
  });
}

LoopbackServer::~LoopbackServer() {
  shutdown(listener_, SHUT_RDWR);
  thread_.join();
  close(listener_);
}

std::vector<HttpRequest> LoopbackServer::requests() const {
  const std::lock_guard lock(mutex_);
  return requests_;
}

void LoopbackServer::serve(int connection) {
  std::string received;
  const auto receive = [&] {
    char block[4096];
    const ssize_t count = recv(connection, block, sizeof block, 0);
    if (count > 0) received.append(block, count);
    return count > 0;
  };
  while (received.find("\r\n\r\n") == std::string::npos) {
    if (!receive()) return;
  }
  HttpRequest request{.head = received.substr(0, received.find("\r\n\r\n") + 4)};
  const std::size_t target = request.head.find(' ') + 1;
  request.target = request.head.substr(target, request.head.find(' ', target) - target);
  const std::string_view name = "Content-Length: ";
  const std::size_t header = request.head.find(name);
  const std::size_t length = header == std::string::npos ? 0 : std::stoul(request.head.substr(header + name.size()));
  while (received.size() < request.head.size() + length && receive()) {
  }
  request.body = received.substr(request.head.size());
  {
    const std::lock_guard lock(mutex_);
    requests_.push_back(request);
  }

  const std::string answer = answer_(request);
  while (answer == kSilence && receive()) {
  }
  send(connection, answer.data(), answer.size(), MSG_NOSIGNAL);
}

}  // namespace weft::test
