#include "io/atomic_file.h"

#include <random>

#include "core/check.h"
#include "io/file.h"
#include "io/url.h"
#include "platform/paths.h"

namespace weft::io {

void make_folders(const std::string& folder) {
  require_success(platform::make_folders(folder), folder, "make the folder");
}

std::string random_suffix() {
  std::random_device device;
  return fmt::format("{:08x}{:04x}", device(), device() & 0xFFFF);
}

AtomicFile::AtomicFile(std::string path, Durability durability) : path_(std::move(path)), durability_(durability) {
  using Mode = platform::File::Mode;
  make_folders(platform::folder_of(path_));
  const platform::FileStatus old = platform::file_status(path_);
  // A device or a pipe, such as /dev/stdout, is written to and never replaced.
  if (old.exists() && old.kind != platform::FileKind::Regular) {
    require_success(file_.open(path_, Mode::Write), path_, "write the file");
  } else {
    temporary_ = path_ + std::string(kTemporaryMark) + random_suffix();
    require_success(file_.open(temporary_, Mode::Create, old.permissions), path_, "write the file");
  }
}

AtomicFile::~AtomicFile() {
  file_.close();
  if (!temporary_.empty()) platform::remove_file(temporary_);
}

void AtomicFile::write(std::string_view bytes) { require_success(file_.write(bytes), path_, "write the file"); }

void AtomicFile::commit() {
  const bool replaces = !temporary_.empty();
  if (replaces && durability_ == Durability::PowerLoss) require_success(file_.sync(), path_, "write the file");
  require_success(file_.close(), path_, "write the file");
  if (replaces) require_success(platform::rename_file(temporary_, path_), path_, "replace the file");
  temporary_.clear();
}

void write_bytes(std::string_view path, std::string_view bytes) {
  const auto local = local_path(path);
  Check{path}(local.has_value(), "expected a path or a file:// URL to write to");
  AtomicFile file(*local, AtomicFile::Durability::Crash);
  file.write(bytes);
  file.commit();
}

}  // namespace weft::io
