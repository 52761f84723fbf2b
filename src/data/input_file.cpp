#include "data/input_file.h"

#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <memory>
#include <system_error>

#include "core/check.h"
#include "io/text_encoding.h"
#include "weft/data.h"
#include "weft/limits.h"

namespace weft::data {
namespace {

constexpr std::size_t kBlockBytes = std::size_t{1} << 16;

}  // namespace

InputFile::InputFile(std::string path) : path_(std::move(path)), file_(gzopen(path_.c_str(), "rbe")) {
  if (file_ == nullptr) Check{path_}.fail("cannot open it: {}", std::generic_category().message(errno));
  gzbuffer(file_, kBlockBytes);
}

InputFile::~InputFile() { gzclose(file_); }

std::string InputFile::read(std::size_t count) {
  // It grows block by block, so a size that a damaged header claims takes no memory.
  std::string bytes;
  while (bytes.size() < count) {
    const std::size_t start = bytes.size();
    bytes.resize(std::min(count, start + kBlockBytes));
    const int received = gzread(file_, bytes.data() + start, bytes.size() - start);
    int status = Z_OK;
    const char* const message = gzerror(file_, &status);
    if (status != Z_OK) fail("cannot read {}", message);  // zlib's message begins with the path.
    bytes.resize(start + received);
    if (received == 0) break;
  }
  return bytes;
}

LineReader::LineReader(std::string path) : file_(std::move(path)), block_(file_.read(kBlockBytes)) {
  const Check check{file_.path()};
  check(!io::is_wide_text(block_), "it is UTF-16 text, or no text at all. Save it as UTF-8");
  std::string unused;
  position_ = block_.size() - io::as_utf8(block_, unused, check).size();
  check(!block_.starts_with("PK\x03\x04"), "it is a workbook or a zip archive, not text. Save it as CSV");
}

bool LineReader::has_more() {
  if (position_ == block_.size()) {
    block_ = file_.read(kBlockBytes);
    position_ = 0;
  }
  return !block_.empty();
}

bool LineReader::next(std::string& line) {
  line.clear();
  if (!has_more()) return false;
  ++line_number_;
  do {
    const auto begin = block_.begin() + static_cast<std::ptrdiff_t>(position_);
    const auto end = std::find_if(begin, block_.end(), [](char c) { return c == '\n' || c == '\r'; });
    line.append(begin, end);
    position_ = end - block_.begin();
    if (end != block_.end()) {
      if (block_[position_++] == '\r' && has_more() && block_[position_] == '\n') ++position_;
      break;
    }
    Check{path()}(std::ssize(line) <= limits().file_bytes, "line {} is longer than the limit file_bytes", line_number_);
  } while (has_more());
  return true;
}

Dataset text_lines(const std::string& path) {
  const LineReader must_open(path);
  return generator([path]() -> Reader {
    return [lines = std::make_shared<LineReader>(path)]() -> std::optional<Example> {
      std::string line;
      if (!lines->next(line)) return std::nullopt;
      return Example{tensor(&line, 1, DType::String, {})};
    };
  });
}

}  // namespace weft::data
