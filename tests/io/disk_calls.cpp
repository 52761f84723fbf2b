// The linker's --wrap sends the library's calls here.
#include "io/disk_calls.h"

#include <sys/types.h>

#include <cerrno>
#include <utility>

namespace {

thread_local const std::function<bool()>* disk_watcher = nullptr;

/// Sets the watcher while it lives.
struct WatcherScope {
  const std::function<bool()>* outer;

  explicit WatcherScope(const std::function<bool()>* watcher) : outer(std::exchange(disk_watcher, watcher)) {}
  ~WatcherScope() { disk_watcher = outer; }
};

bool disk_has_space() {
  const WatcherScope unwatched(nullptr);
  if (unwatched.outer == nullptr || (*unwatched.outer)()) return true;
  errno = ENOSPC;
  return false;
}

}  // namespace

void weft::test::watch_disk_calls(const std::function<void()>& action, const std::function<bool()>& before_call) {
  const WatcherScope watched(&before_call);
  action();
}

extern "C" {

ssize_t __real_write(int file, const void* bytes, size_t count);
int __real_rename(const char* from, const char* to);
int __real_link(const char* from, const char* to);
int __real_unlink(const char* path);

ssize_t __wrap_write(int file, const void* bytes, size_t count) {
  // Short writes let the watcher see files that are half written.
  if (disk_watcher != nullptr && count > 2000) count = 2000;
  return disk_has_space() ? __real_write(file, bytes, count) : -1;
}
// No test cuts the power, so none waits for the disk.
int __wrap_fsync(int) { return disk_has_space() ? 0 : -1; }
int __wrap_rename(const char* from, const char* to) { return disk_has_space() ? __real_rename(from, to) : -1; }
int __wrap_link(const char* from, const char* to) { return disk_has_space() ? __real_link(from, to) : -1; }
int __wrap_unlink(const char* path) {
  disk_has_space();
  return __real_unlink(path);
}
}
