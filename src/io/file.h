// Reading and writing whole files, within `limits()`. Errors name the file and the cause.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "weft/io.h"

namespace weft::io {

/// Read-only bytes, and what keeps them alive. `Buffer::kSlack` bytes past the end are readable.
struct Bytes {
  std::string_view view;
  std::shared_ptr<const void> owner;
};

/// A file that is open for reading.
class InputFile {
 public:
  explicit InputFile(std::string path);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  /// False for a pipe or a device, which has no size and only `read_rest`.
  bool is_regular() const { return regular_; }
  std::size_t size() const { return size_; }
  void read(std::size_t offset, void* out, std::size_t bytes) const;
  std::string read_rest() const;
  Bytes map() const;

 private:
  std::string path_;
  int descriptor_;
  bool regular_ = false;
  std::size_t size_ = 0;
};

/// Takes a part of what `InputFile::map` gave, and the pages around it, out of resident memory. It can still be read.
void release_mapped(const Bytes& part);

Bytes own_bytes(std::string bytes);
/// Maps a large regular file, and reads any other.
Bytes map_file(const std::string& path);
/// A path, or a file://, http:// or https:// URL.
Bytes fetch(std::string_view url, const HttpOptions& options = {}, const Progress& on_progress = {});

/// Throws if the bytes are a web page or a Git LFS pointer, which failed downloads and clones leave in a file's place.
void refuse_placeholder(std::string_view bytes, std::string_view source);
Json parse_json_file(std::string_view bytes, std::string_view source);
/// `fetch`, and then `parse_json_file`.
Json read_json(std::string_view url, const HttpOptions& options = {});

/// A file that appears under its name, whole, at `commit`, and otherwise not at all. Missing folders are made.
class AtomicFile {
 public:
  /// What the file must survive. Waiting for the disk takes longer than running a small model does.
  enum class Durability { Crash, PowerLoss };
  /// Follows the name, in the file's temporary name.
  static constexpr std::string_view kTemporaryMark = ".partial-";

  explicit AtomicFile(std::string path, Durability durability = Durability::PowerLoss);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  void write(std::string_view bytes);
  void commit();

 private:
  std::string path_;
  Durability durability_;
  std::string temporary_;
  int descriptor_ = -1;
};

/// Keeps saves to a folder apart from each other and from loads, across threads and processes. On a file system
/// without locks it does nothing.
class FolderLock {
 public:
  enum class Mode { Read, Write };

  FolderLock(const std::string& folder, Mode mode);
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;
  ~FolderLock();

 private:
  int descriptor_;
};

/// "." for a bare name.
std::string folder_of(const std::string& path);
void make_folders(const std::string& folder);
/// Waits until the names in the folder are on the disk.
void sync_folder(const std::string& folder);
/// Random characters for the name of a temporary file.
std::string random_suffix();
/// Throws "<path>: cannot <action>: <the text of errno>".
[[noreturn]] void fail_with_errno(std::string_view path, std::string_view action);

}  // namespace weft::io
