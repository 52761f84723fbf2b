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

Bytes own_bytes(std::string bytes);
/// Maps a large regular file, and reads any other.
Bytes map_file(const std::string& path);
/// A path, or a file://, http:// or https:// URL.
Bytes fetch(std::string_view url, const HttpOptions& options = {}, const Progress& on_progress = {});

/// Throws if the bytes are a web page or a Git LFS pointer, which failed downloads and clones leave in a file's place.
void refuse_placeholder(std::string_view bytes, std::string_view source);

/// A file that appears under its name, whole, at `commit`, and otherwise not at all. Missing folders are made.
class AtomicFile {
 public:
  explicit AtomicFile(std::string path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  void write(std::string_view bytes);
  void commit();

 private:
  std::string path_;
  std::string temporary_;
  int descriptor_ = -1;
};

}  // namespace weft::io
