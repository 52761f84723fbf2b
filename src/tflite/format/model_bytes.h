// The bytes of a model. Of a local file, only what the reader looks at is brought into memory.
#pragma once

#include <cstdint>
#include <cstring>
#include <memory>
#include <string_view>
#include <vector>

#include "io/file.h"

namespace weft::tflite {

struct ByteRange {
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
};

/// For one thread. Every access is checked.
class ModelBytes {
 public:
  explicit ModelBytes(io::Bytes whole);
  /// With `stays_open`, weights may be read from the file long after the model was.
  ModelBytes(std::shared_ptr<const io::InputFile> file, bool stays_open);

  std::uint64_t size() const { return size_; }
  /// Null unless the bytes are in a file that stays open.
  std::shared_ptr<const io::InputFile> lasting_file() const { return stays_open_ ? file_ : nullptr; }

  /// Throws if the range passes the end of the file.
  void require(ByteRange range) const;
  void read(ByteRange range, void* out);
  template <class T>
  T read(std::uint64_t offset) {
    T value;
    read({offset, sizeof value}, &value);
    return value;
  }
  /// Counts work that the file asks for. Parts of a file may refer to one another any number of times, so a small file
  /// could otherwise ask for any amount.
  void charge(std::uint64_t bytes);

 private:
  static constexpr std::uint64_t kPageBytes = 4096;

  io::Bytes whole_;
  std::shared_ptr<const io::InputFile> file_;
  bool stays_open_ = false;
  std::uint64_t size_;
  std::uint64_t charged_ = 0;
  std::vector<std::unique_ptr<char[]>> pages_;
};

}  // namespace weft::tflite
