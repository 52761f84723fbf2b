#include "io/atomic_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <random>

#include "core/check.h"
#include "io/file.h"
#include "io/url.h"

namespace weft::io {

void make_folders(const std::string& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  Check{folder}(!error, "cannot make the folder: {}", error.message());
}

void sync_folder(const std::string& folder) {
  const int descriptor = open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0) return;
  fsync(descriptor);  // Some file systems cannot sync a folder, and the files are whole either way.
  close(descriptor);
}

std::string random_suffix() {
  std::random_device device;
  return fmt::format("{:08x}{:04x}", device(), device() & 0xFFFF);
}

AtomicFile::AtomicFile(std::string path, Durability durability) : path_(std::move(path)), durability_(durability) {
  make_folders(folder_of(path_));
  struct stat old = {};
  const bool exists = stat(path_.c_str(), &old) == 0;
  // A device or a pipe, such as /dev/stdout, is written to and never replaced.
  if (exists && !S_ISREG(old.st_mode)) {
    descriptor_ = open(path_.c_str(), O_WRONLY | O_CLOEXEC);
  } else {
    temporary_ = path_ + std::string(kTemporaryMark) + random_suffix();
    descriptor_ = open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, exists ? old.st_mode & 0777 : 0666);
  }
  if (descriptor_ < 0) fail_with_errno(path_, "write the file");
}

AtomicFile::~AtomicFile() {
  if (descriptor_ >= 0) close(descriptor_);
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void AtomicFile::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
    if (written < 0 && errno == EINTR) continue;
    if (written < 0) fail_with_errno(path_, "write the file");
    bytes.remove_prefix(written);
  }
}

void AtomicFile::commit() {
  const bool replaces = !temporary_.empty();
  if (replaces && durability_ == Durability::PowerLoss && fsync(descriptor_) != 0) {
    fail_with_errno(path_, "write the file");
  }
  if (close(std::exchange(descriptor_, -1)) != 0) fail_with_errno(path_, "write the file");
  if (replaces && rename(temporary_.c_str(), path_.c_str()) != 0) fail_with_errno(path_, "replace the file");
  temporary_.clear();
}

FolderLock::FolderLock(const std::string& folder, Mode mode)
    : descriptor_(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {
  if (descriptor_ < 0) return;
  while (flock(descriptor_, mode == Mode::Read ? LOCK_SH : LOCK_EX) != 0 && errno == EINTR) {
  }
}

FolderLock::~FolderLock() {
  if (descriptor_ >= 0) close(descriptor_);
}

void write_bytes(std::string_view path, std::string_view bytes) {
  const auto local = local_path(path);
  Check{path}(local.has_value(), "expected a path or a file:// URL to write to");
  AtomicFile file(*local, AtomicFile::Durability::Crash);
  file.write(bytes);
  file.commit();
}

}  // namespace weft::io
