// The shards of one weight group, read as one run of bytes.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/buffer.h"
#include "io/file.h"

namespace weft::io {

struct Shard {
  /// A path or a URL.
  std::string name;
  std::size_t size = 0;
  /// Set if `name` is a file, which is opened when its turn comes. If not, `bytes` holds the contents.
  std::optional<FileVersion> version;
  Bytes bytes;
  /// While that file is open.
  std::shared_ptr<const InputFile> file;
  /// Where in the file the shard's bytes begin.
  std::size_t start = 0;
};

class ShardStream {
 public:
  ShardStream(std::vector<Shard> shards, bool may_defer);

  /// Throws unless this many bytes are left, and names the shard that seems to be short.
  void require(std::uint64_t bytes) const;
  void read(void* out, std::size_t bytes);
  BufferPtr take(std::size_t bytes);
  /// Skips the next bytes, and returns the pieces of open files that hold them. Does nothing if they must be read now.
  std::vector<Shard> take_for_later(std::size_t bytes);

 private:
  /// The shard that holds the next byte.
  Shard& current();
  void advance(std::size_t bytes);

  std::vector<Shard> shards_;
  bool may_defer_;
  std::uint64_t total_ = 0;
  std::uint64_t position_ = 0;
  std::size_t index_ = 0;
  std::size_t offset_ = 0;
};

}  // namespace weft::io
