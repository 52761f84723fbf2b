// Writing files so that a crash or another writer never leaves half of one.
#pragma once

#include <string>
#include <string_view>

#include "platform/files.h"

namespace weft::io {

/// A file that appears under its name, whole, at `commit`, and otherwise not at all. Missing folders are made.
class AtomicFile {
 public:
  /// What the file must survive. Waiting for the disk takes longer than running a small model does.
  enum class Durability { Crash, PowerLoss };
  /// Until `commit`, the file's name is its final one, this mark, and a random suffix.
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
  platform::File file_;
};

void make_folders(const std::string& folder);
/// Random characters for the name of a temporary file.
std::string random_suffix();

/// Replaces the file in one step, and makes its folders.
void write_bytes(std::string_view path, std::string_view bytes);

}  // namespace weft::io
