// Runs code that bad input can crash or hang in a forked copy of this process, where that does no harm.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace weft::layer_impl {

/// One end of the connection between the two processes. Its calls throw if the other has ended or stays silent.
class Channel {
 public:
  Channel(int socket, std::int64_t patience_seconds, std::string_view failure)
      : socket_(socket), patience_seconds_(patience_seconds), failure_(failure) {}

  void send(const void* data, std::size_t size);
  void receive(void* data, std::size_t size);
  void send_number(std::int64_t number) { send(&number, sizeof number); }
  std::int64_t receive_number();
  void send_text(std::string_view text);
  std::string receive_text();

  int socket() const { return socket_; }
  bool peer_has_ended() const { return peer_has_ended_; }

 private:
  int socket_;
  std::int64_t patience_seconds_;
  std::string_view failure_;
  bool peer_has_ended_ = false;
};

struct ChildOptions {
  std::int64_t cpu_seconds;
  /// Beyond what the child inherits.
  std::int64_t memory_bytes;
  /// The message of the error when the child crashes or passes these bounds. It must outlive the child.
  std::string_view failure;
};

class ChildProcess {
 public:
  /// `serve` runs in the child, which has no other threads and no open files. Another thread may have held a lock when
  /// the child was made, so `serve` must take none but that of `malloc`, and thus cannot make tensors.
  ChildProcess(const ChildOptions& options, const std::function<void(Channel&)>& serve);
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess();

  Channel& channel() { return channel_; }

 private:
  pid_t id_ = -1;
  Channel channel_{-1, 0, {}};
};

}  // namespace weft::layer_impl
