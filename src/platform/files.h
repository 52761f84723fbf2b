// Files and folders. Paths are UTF-8 on every system.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

namespace weft::platform {

/// `Other` is a pipe or a device. `Unknown` is whatever lies where the process may not look.
enum class FileKind : std::uint8_t { Missing, Regular, Folder, Link, Other, Unknown };

struct FileStatus {
  FileKind kind = FileKind::Missing;
  std::uint64_t device = 0;
  std::uint64_t id = 0;
  std::uint64_t size = 0;
  std::uint64_t hard_links = 0;
  std::int64_t modified_ns = 0;
  unsigned permissions = 0666;

  bool exists() const { return kind != FileKind::Missing && kind != FileKind::Unknown; }
  bool is_same_file(const FileStatus& other) const {
    return exists() && other.exists() && device == other.device && id == other.id;
  }
};

FileStatus file_status(const std::string& path);
/// The same, but of a symbolic link itself.
FileStatus link_status(const std::string& path);
/// The absolute path without links, with forward slashes. Nothing if the file does not exist.
std::optional<std::string> real_path(const std::string& path);

std::error_code list_folder(const std::string& folder, std::vector<std::string>& names);
/// With the missing folders above it.
std::error_code make_folders(const std::string& folder);
/// With all that it holds.
std::error_code remove_folder(const std::string& folder);
/// Waits until the names in the folder are on the disk, where the system can tell.
void sync_folder(const std::string& folder);

std::error_code remove_file(const std::string& path);
/// Replaces `to` in one step.
std::error_code rename_file(const std::string& from, const std::string& to);
std::error_code make_hard_link(const std::string& from, const std::string& to);

/// An open file, which child processes do not inherit. Others may still rename and remove it.
class File {
 public:
  /// `Write` needs a file that exists, and `Create` one that does not.
  enum class Mode : std::uint8_t { Read, Write, Create };

  File() = default;
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File() { close(); }

  std::error_code open(const std::string& path, Mode mode, unsigned permissions = 0666);
  std::error_code status(FileStatus& status) const;
  /// Sets `bytes` to the number read, which is 0 only at the end. Several threads may read at offsets at once.
  std::error_code read(void* out, std::size_t& bytes, std::optional<std::uint64_t> offset = {}) const;
  std::error_code write(std::string_view bytes) const;
  /// Waits until the bytes are on the disk.
  std::error_code sync() const;
  std::error_code close();

 private:
  std::intptr_t handle_ = -1;
};

/// Keeps saves to a folder apart from each other and from loads, across threads and processes. It ends with its
/// process. Where the system cannot lock the folder, it does nothing.
class FolderLock {
 public:
  enum class Mode : std::uint8_t { Read, Write };

  FolderLock(const std::string& folder, Mode mode);
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;
  ~FolderLock();

 private:
  std::intptr_t handle_ = -1;
};

}  // namespace weft::platform
