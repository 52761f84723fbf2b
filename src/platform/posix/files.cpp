#include "platform/files.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "platform/paths.h"

namespace weft::platform {
namespace {

/// macOS refuses more than 2 GiB at once.
constexpr std::size_t kMostBytesAtOnce = std::size_t{1} << 30;

std::error_code outcome(bool succeeded) { return {succeeded ? 0 : errno, std::generic_category()}; }

FileStatus status_from(const struct stat& found) {
#ifdef __APPLE__
  const timespec modified = found.st_mtimespec;
#else
  const timespec modified = found.st_mtim;
#endif
  return {.kind = S_ISREG(found.st_mode)   ? FileKind::Regular
                  : S_ISDIR(found.st_mode) ? FileKind::Folder
                  : S_ISLNK(found.st_mode) ? FileKind::Link
                                           : FileKind::Other,
          .device = static_cast<std::uint64_t>(found.st_dev),
          .id = found.st_ino,
          .size = static_cast<std::uint64_t>(found.st_size),
          .hard_links = found.st_nlink,
          .modified_ns = modified.tv_sec * std::int64_t{1'000'000'000} + modified.tv_nsec,
          .permissions = found.st_mode & 0777U};
}

FileStatus status_at(const std::string& path, int flags) {
  struct stat found = {};
  if (fstatat(AT_FDCWD, path.c_str(), &found, flags) == 0) return status_from(found);
  return {.kind = errno == ENOENT || errno == ENOTDIR ? FileKind::Missing : FileKind::Unknown};
}

int open_folder(const std::string& folder) { return open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC); }

}  // namespace

bool has_windows_paths() { return false; }

FileStatus file_status(const std::string& path) { return status_at(path, 0); }

FileStatus link_status(const std::string& path) { return status_at(path, AT_SYMLINK_NOFOLLOW); }

void sync_folder(const std::string& folder) {
  const int descriptor = open_folder(folder);
  if (descriptor < 0) return;
  fsync(descriptor);  // Some file systems cannot sync a folder, and the files are whole either way.
  close(descriptor);
}

std::error_code remove_file(const std::string& path) { return outcome(unlink(path.c_str()) == 0); }

std::error_code rename_file(const std::string& from, const std::string& to) {
  return outcome(rename(from.c_str(), to.c_str()) == 0);
}

std::error_code make_hard_link(const std::string& from, const std::string& to) {
  return outcome(link(from.c_str(), to.c_str()) == 0);
}

std::error_code File::open(const std::string& path, Mode mode, unsigned permissions) {
  const int flags = mode == Mode::Read ? O_RDONLY : mode == Mode::Write ? O_WRONLY : O_WRONLY | O_CREAT | O_EXCL;
  handle_ = ::open(path.c_str(), flags | O_CLOEXEC, permissions);
  return outcome(handle_ >= 0);
}

std::error_code File::status(FileStatus& status) const {
  struct stat found = {};
  const std::error_code error = outcome(fstat(handle_, &found) == 0);
  status = status_from(found);
  return error;
}

std::error_code File::read(void* out, std::size_t& bytes, std::optional<std::uint64_t> offset) const {
  const std::size_t wanted = std::min(bytes, kMostBytesAtOnce);
  while (true) {
    const ssize_t count = offset ? pread(handle_, out, wanted, *offset) : ::read(handle_, out, wanted);
    if (count < 0 && errno == EINTR) continue;
    bytes = std::max<ssize_t>(count, 0);
    return outcome(count >= 0);
  }
}

std::error_code File::write(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = ::write(handle_, bytes.data(), std::min(bytes.size(), kMostBytesAtOnce));
    if (count < 0 && errno != EINTR) return outcome(false);
    bytes.remove_prefix(std::max<ssize_t>(count, 0));
  }
  return {};
}

std::error_code File::sync() const { return outcome(fsync(handle_) == 0); }

std::error_code File::close() { return outcome(handle_ < 0 || ::close(std::exchange(handle_, -1)) == 0); }

FolderLock::FolderLock(const std::string& folder, Mode mode) : handle_(open_folder(folder)) {
  if (handle_ < 0) return;
  while (flock(handle_, mode == Mode::Read ? LOCK_SH : LOCK_EX) != 0 && errno == EINTR) {
  }
}

FolderLock::~FolderLock() {
  if (handle_ >= 0) close(handle_);
}

}  // namespace weft::platform
