// Reading whole files, within `limits()`. Errors name the file and the cause.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "platform/files.h"
#include "weft/io.h"

namespace weft::io {

/// Read-only bytes, and what keeps them alive. `Buffer::kSlack` bytes past the end are readable.
struct Bytes {
  std::string_view view;
  std::shared_ptr<const void> owner;
};

/// Tells a file from itself after it was rewritten, and from one that took its name.
struct FileVersion {
  std::uint64_t id = 0;
  std::uint64_t size = 0;
  std::int64_t modified_ns = 0;

  bool operator==(const FileVersion&) const = default;
};

/// A file that is open for reading. It is not mapped, since a mapped file that is cut short kills the process.
class InputFile {
 public:
  /// For weights that are read later. A process may have as few as 256 files open.
  static constexpr int kMostKeptOpen = 128;

  explicit InputFile(std::string path);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  /// False for a pipe or a device, which has no size and only `read_rest`.
  bool is_regular() const { return regular_; }
  std::size_t size() const { return version_.size; }
  const FileVersion& version() const { return version_; }
  static int open_count();
  /// These throw if the file has changed since it was opened. Several threads may call `read` at once.
  void read(std::size_t offset, void* out, std::size_t bytes) const;
  Bytes read(std::size_t offset, std::size_t bytes) const;
  std::string read_rest() const;

 private:
  platform::FileStatus status() const;
  void require_unchanged() const;

  std::string path_;
  platform::File file_;
  bool regular_ = false;
  FileVersion version_;
};

Bytes own_bytes(std::string bytes);
Bytes read_file(const std::string& path);
/// A path, or a file://, http:// or https:// URL.
Bytes fetch(std::string_view url, const HttpOptions& options = {}, const Progress& on_progress = {});

/// Throws if the bytes are a web page or a Git LFS pointer, which failed downloads and clones leave in a file's place.
void refuse_placeholder(std::string_view bytes, std::string_view source);
Json parse_json_file(std::string_view bytes, std::string_view source);
/// `fetch`, and then `parse_json_file`.
Json read_json(std::string_view url, const HttpOptions& options = {});

/// Throws "<path>: cannot <action>: <the error's text>", unless there is no error.
void require_success(std::error_code error, std::string_view path, std::string_view action);

}  // namespace weft::io
