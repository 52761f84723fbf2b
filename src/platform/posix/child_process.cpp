// Parent and child talk through a socket, on which the input comes after its size. The child's standard streams are not
// used, since a library that it loads may print.
#include "platform/child_process.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>

#ifdef __APPLE__
#include <crt_externs.h>
#include <mach-o/dyld.h>
#else
#include <sys/auxv.h>
#endif

#include "platform/files.h"
#include "platform/paths.h"
#include "platform/posix/cgroup.h"
#include "platform/posix/own_library.h"
#include "weft/error.h"

namespace weft::platform {
namespace {

constexpr int kParentSocket = 3;
constexpr std::size_t kMostSocketBytes = std::size_t{1} << 30;

#ifdef __APPLE__
constexpr int kQuietSend = 0;
char** own_environment() { return *_NSGetEnviron(); }
std::string own_program() { return _dyld_get_image_name(0); }
bool make_sockets(int* ends) {
  const int yes = 1;
  if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0) return false;
  for (const int end : {ends[0], ends[1]}) fcntl(end, F_SETFD, FD_CLOEXEC);
  return setsockopt(ends[0], SOL_SOCKET, SO_NOSIGPIPE, &yes, sizeof yes) == 0;
}
#else
constexpr int kQuietSend = MSG_NOSIGNAL;
char** own_environment() { return environ; }
/// The link still leads to the program after its file has been replaced.
std::string own_program() {
  return link_status("/proc/self/exe").exists() ? "/proc/self/exe"
                                                : reinterpret_cast<const char*>(getauxval(AT_EXECFN));
}
bool make_sockets(int* ends) { return socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0; }
#endif

std::string child_program() {
  const std::string library = own_library();
  if (library.empty()) return own_program();
  const std::string beside = folder_of(library) + "/weft";
  return file_status(beside).kind == FileKind::Regular ? beside : "weft";
}

/// False if the other side has ended.
bool send_all(int socket, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = send(socket, bytes.data(), std::min(bytes.size(), kMostSocketBytes), kQuietSend);
    if (count < 0 && errno != EINTR) return false;
    bytes.remove_prefix(std::max<ssize_t>(count, 0));
  }
  return true;
}

bool receive_all(int socket, void* out, std::size_t bytes) {
  for (std::size_t done = 0; done < bytes;) {
    const ssize_t count = recv(socket, static_cast<char*>(out) + done, std::min(bytes - done, kMostSocketBytes), 0);
    if (count == 0 || (count < 0 && errno != EINTR)) return false;
    done += std::max<ssize_t>(count, 0);
  }
  return true;
}

/// Gives an errno.
int spawn_child(pid_t& id, std::string program, const Variables& variables, int socket) {
  std::vector<std::string> settings;
  for (const auto& [name, value] : variables) settings.push_back(name + "=" + value);
  // The new variables come first, since `getenv` takes the first of a name.
  std::vector<char*> environment;
  for (std::string& setting : settings) environment.push_back(setting.data());
  for (char** entry = own_environment(); entry != nullptr && *entry != nullptr; ++entry) environment.push_back(*entry);
  environment.push_back(nullptr);
  char* const arguments[] = {program.data(), nullptr};

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  // In older C libraries, a descriptor that is copied onto itself stays close-on-exec, so this uses another number.
  const int copy = fcntl(socket, F_DUPFD_CLOEXEC, kParentSocket + 1);
  posix_spawn_file_actions_adddup2(&actions, copy, kParentSocket);
  for (int stream = 0; stream < kParentSocket; ++stream) {
    posix_spawn_file_actions_addopen(&actions, stream, "/dev/null", O_RDWR, 0);
  }
  const int error =
      copy < 0 ? errno : posix_spawnp(&id, program.c_str(), &actions, nullptr, arguments, environment.data());
  posix_spawn_file_actions_destroy(&actions);
  close(copy);
  return error;
}

void lower_limit(int resource, rlim_t most) {
  rlimit limit{};
  getrlimit(resource, &limit);
  limit.rlim_max = limit.rlim_cur = std::min(limit.rlim_cur, most);
  setrlimit(resource, &limit);
}

}  // namespace

struct ChildProcess::State {
  pid_t id = -1;
  int socket = -1;
  bool has_ended = false;

  ~State() {
    if (id > 0 && !has_ended) kill(id, SIGKILL);
    close(socket);
    while (id > 0 && waitpid(id, nullptr, 0) < 0 && errno == EINTR) {
    }
  }
};

ChildProcess::ChildProcess(const Variables& variables, std::string_view input, std::int64_t /*seconds*/)
    : state_(std::make_unique<State>()) {
  const std::string program = child_program();
  int ends[2] = {-1, -1};
  pid_t id = -1;
  const int error = make_sockets(ends) ? spawn_child(id, program, variables, ends[1]) : errno;
  close(ends[1]);
  state_->socket = ends[0];
  if (error != 0) {
    throw Error("cannot start " + program + " to read it: " + std::generic_category().message(error));
  }
  state_->id = id;
  const std::uint64_t size = input.size();
  state_->has_ended =
      !send_all(ends[0], {reinterpret_cast<const char*>(&size), sizeof size}) || !send_all(ends[0], input);
}

ChildProcess::~ChildProcess() = default;

std::optional<std::size_t> ChildProcess::read(void* out, std::size_t bytes, std::chrono::milliseconds wait) {
  pollfd watched{.fd = state_->socket, .events = POLLIN};
  if (poll(&watched, 1, static_cast<int>(wait.count())) <= 0) return std::nullopt;
  const ssize_t count = recv(state_->socket, out, std::min(bytes, kMostSocketBytes), 0);
  state_->has_ended = count <= 0;
  return std::max<ssize_t>(count, 0);
}

void serve_parent(void (*serve)(std::string_view input, const ToParent& write)) {
  lower_limit(RLIMIT_CORE, 0);
  try {
    std::uint64_t size = 0;
    if (!receive_all(kParentSocket, &size, sizeof size)) _exit(1);
    const std::unique_ptr<char[]> input(new char[size]);
    if (!receive_all(kParentSocket, input.get(), size)) _exit(1);
    serve({input.get(), size}, [](std::string_view bytes) {
      if (!send_all(kParentSocket, bytes)) _exit(1);
    });
    // The child stays until the parent kills it, so that its process id cannot have passed to another process.
    receive_all(kParentSocket, &size, sizeof size);
  } catch (...) {
    _exit(1);
  }
  _exit(0);
}

void limit_this_process(std::int64_t cpu_seconds, std::int64_t memory_bytes) {
  lower_limit(RLIMIT_CPU, cpu_seconds);
  // macOS has no such file, and would not enforce the limit either.
  const rlim_t pages = std::strtoull(text_of_file("/proc/self/statm").c_str(), nullptr, 10);
  if (pages > 0) lower_limit(RLIMIT_AS, pages * sysconf(_SC_PAGESIZE) + memory_bytes);
}

}  // namespace weft::platform
