#include "layers/keras_file/child_process.h"

#include <poll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <system_error>

#include "core/check.h"
#include "engine/thread_state.h"

namespace weft::layer_impl {
namespace {

/// 0 if the system does not say.
rlim_t mapped_bytes() {
  rlim_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  return pages * sysconf(_SC_PAGESIZE);
}

void lower_limit(int resource, rlim_t most) {
  rlimit limit{};
  getrlimit(resource, &limit);
  limit.rlim_max = limit.rlim_cur = std::min(limit.rlim_cur, most);
  setrlimit(resource, &limit);
}

[[noreturn]] void be_child(int socket, const ChildOptions& options, rlim_t inherited_bytes,
                           const std::function<void(Channel&)>& serve) {
  // The program's handlers, locked files and standard streams are not the child's to use.
  for (int number = 1; number < NSIG; ++number) std::signal(number, SIG_DFL);
  if (socket > 0) close_range(0, socket - 1, 0);
  close_range(socket + 1, ~0U, 0);
  lower_limit(RLIMIT_CORE, 0);
  lower_limit(RLIMIT_CPU, options.cpu_seconds);
  if (inherited_bytes > 0) lower_limit(RLIMIT_AS, inherited_bytes + options.memory_bytes);
  try {
    Channel channel(socket, INT32_MAX, options.failure);
    serve(channel);
    channel.receive_number();  // Waits for the parent, so that the id which it kills is still the child's.
  } catch (...) {
    _exit(1);
  }
  _exit(0);
}

}  // namespace

void Channel::send(const void* data, std::size_t size) {
  for (std::size_t done = 0; done < size;) {
    const ssize_t count = ::send(socket_, static_cast<const char*>(data) + done, size - done, MSG_NOSIGNAL);
    peer_has_ended_ = count < 0 && errno != EINTR;
    if (peer_has_ended_) fail("{}", failure_);
    done += std::max<ssize_t>(count, 0);
  }
}

void Channel::receive(void* data, std::size_t size) {
  constexpr int kWaitsPerSecond = 10;
  std::int64_t waits = 0;
  for (std::size_t done = 0; done < size;) {
    thread_state.run.throw_if_cancelled();
    pollfd watched{.fd = socket_, .events = POLLIN};
    const int ready = poll(&watched, 1, 1000 / kWaitsPerSecond);
    if (ready == 0 && ++waits > patience_seconds_ * kWaitsPerSecond) fail("{}", failure_);
    if (ready <= 0) continue;
    const ssize_t count = recv(socket_, static_cast<char*>(data) + done, size - done, 0);
    peer_has_ended_ = count <= 0;
    if (peer_has_ended_) fail("{}", failure_);
    done += count;
  }
}

std::int64_t Channel::receive_number() {
  std::int64_t number = 0;
  receive(&number, sizeof number);
  return number;
}

void Channel::send_text(std::string_view text) {
  send_number(std::ssize(text));
  send(text.data(), text.size());
}

std::string Channel::receive_text() {
  // It grows block by block, so a size that a confused child claims takes no memory.
  constexpr std::uint64_t kBlockBytes = 1 << 16;
  std::string text;
  for (const std::uint64_t size = receive_number(); text.size() < size;) {
    const std::size_t start = text.size();
    text.resize(std::min(size, start + kBlockBytes));
    receive(&text[start], text.size() - start);
  }
  return text;
}

ChildProcess::ChildProcess(const ChildOptions& options, const std::function<void(Channel&)>& serve) {
  const rlim_t inherited_bytes = mapped_bytes();
  int ends[2] = {-1, -1};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0) id_ = fork();
  if (id_ == 0) {
    close(ends[0]);
    be_child(ends[1], options, inherited_bytes, serve);
  }
  const int error = errno;
  close(ends[1]);
  if (id_ < 0) {
    close(ends[0]);
    fail("cannot start a process to read it: {}", std::generic_category().message(error));
  }
  // A child that is blocked uses no CPU time. A busy machine must not look like that, hence the wide margin.
  channel_ = Channel(ends[0], 60 * options.cpu_seconds, options.failure);
}

ChildProcess::~ChildProcess() {
  if (!channel_.peer_has_ended()) kill(id_, SIGKILL);
  close(channel_.socket());
  while (waitpid(id_, nullptr, 0) < 0 && errno == EINTR) {
  }
}

}  // namespace weft::layer_impl
