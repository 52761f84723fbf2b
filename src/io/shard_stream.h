// The shards of one weight group, read as one run of bytes.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/buffer.h"
#include "io/file.h"

namespace weft::io {

struct Shard {
  /// A path or a URL.
  std::string name;
  std::size_t size = 0;
  /// Whether `name` is a file that is opened when its turn comes. If not, `bytes` holds the contents.
  bool on_disk = false;
  Bytes bytes;
};

class ShardStream {
 public:
  ShardStream(std::vector<Shard> shards, bool map_files);

  /// Throws unless this many bytes are left, and names the shard that seems to be short.
  void require(std::uint64_t bytes) const;
  void read(void* out, std::size_t bytes);
  /// The next bytes as 4-byte elements. They stay where they are if that is allowed and possible.
  BufferPtr take(std::size_t bytes);

  /// Skips the next bytes, and returns the mapped pieces that hold them. Does nothing if they cannot be mapped.
  std::vector<Shard> take_mapped(std::size_t bytes);

 private:
  /// The shard that holds the next byte.
  Shard& current();
  void advance(std::size_t bytes);

  std::vector<Shard> shards_;
  bool mappable_;
  std::uint64_t total_ = 0;
  std::uint64_t position_ = 0;
  std::size_t index_ = 0;
  std::size_t offset_ = 0;
  std::unique_ptr<InputFile> file_;
};

}  // namespace weft::io
