#pragma once

#include <cstdint>
#include <string>

struct gzFile_s;

namespace weft::data {

/// Streams a file that may be gzipped. Errors name the file.
class InputFile {
 public:
  explicit InputFile(std::string path);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  /// Fewer than `count` bytes only at the end of the file.
  std::string read(std::size_t count);
  const std::string& path() const { return path_; }

 private:
  std::string path_;
  gzFile_s* file_;
};

/// Streams the lines of a UTF-8 file. They may end in LF, CRLF or CR.
class LineReader {
 public:
  explicit LineReader(std::string path);

  /// False at the end of the file.
  bool next(std::string& line);
  /// That of the line that was read last, from 1.
  std::int64_t line_number() const { return line_number_; }
  const std::string& path() const { return file_.path(); }

 private:
  bool has_more();

  InputFile file_;
  std::string block_;
  std::size_t position_ = 0;
  std::int64_t line_number_ = 0;
};

}  // namespace weft::data
