#include "io/shard_stream.h"

#include <cstring>

#include "core/check.h"

namespace weft::io {

ShardStream::ShardStream(std::vector<Shard> shards, bool may_defer)
    : shards_(std::move(shards)), may_defer_(may_defer) {
  for (const Shard& shard : shards_) {
    total_ += shard.size;
    may_defer_ = may_defer_ && shard.version;
  }
}

void ShardStream::require(std::uint64_t bytes) const {
  if (bytes <= total_ - position_) return;
  const std::uint64_t needed = position_ + bytes;
  if (shards_.empty()) fail("the manifest names no shard for {} bytes of weights", needed);
  if (shards_.size() == 1) {
    Check{shards_[0].name}.fail("truncated: it has {} bytes, but the weights need {}", total_, needed);
  }
  // Converters make every shard but the last equally long, and the last no longer.
  std::size_t longest = 0;
  for (const Shard& shard : shards_) longest = std::max(longest, shard.size);
  const bool first_is_short = shards_.size() == 2 && needed > 2 * longest && shards_[1].size > 0;
  const Shard& suspect =
      *std::find_if(shards_.begin(), shards_.end() - 1, [&](const Shard& shard) { return shard.size < longest; });
  Check{(first_is_short ? shards_[0] : suspect).name}.fail(
      "seems to be truncated: the {} shards of its group have {} bytes, but the weights need {}", shards_.size(),
      total_, needed);
}

Shard& ShardStream::current() {
  while (offset_ == shards_[index_].size) {
    shards_[index_].bytes = {};
    shards_[index_++].file = nullptr;
    offset_ = 0;
  }
  Shard& shard = shards_[index_];
  if (shard.version && shard.file == nullptr) {
    shard.file = std::make_shared<InputFile>(shard.name);
    Check{shard.name}(shard.file->version() == shard.version, "the file was rewritten while it was being read");
  }
  return shard;
}

void ShardStream::advance(std::size_t bytes) {
  offset_ += bytes;
  position_ += bytes;
}

void ShardStream::read(void* out, std::size_t bytes) {
  require(bytes);
  for (std::size_t done = 0; done < bytes;) {
    const Shard& shard = current();
    const std::size_t count = std::min(bytes - done, shard.size - offset_);
    char* target = static_cast<char*>(out) + done;
    if (shard.file != nullptr) {
      shard.file->read(shard.start + offset_, target, count);
    } else {
      std::memcpy(target, shard.bytes.view.data() + offset_, count);
    }
    advance(count);
    done += count;
  }
}

std::vector<Shard> ShardStream::take_for_later(std::size_t bytes) {
  require(bytes);
  std::vector<Shard> pieces;
  std::size_t files = 0;
  for (std::size_t reach = 0; reach < offset_ + bytes; ++files) reach += shards_[index_ + files].size;
  if (!may_defer_ || InputFile::open_count() + files > InputFile::kMostKeptOpen) return pieces;
  while (bytes > 0) {
    const Shard& shard = current();
    const std::size_t count = std::min(bytes, shard.size - offset_);
    pieces.push_back({.name = shard.name, .size = count, .file = shard.file, .start = offset_});
    advance(count);
    bytes -= count;
  }
  return pieces;
}

BufferPtr ShardStream::take(std::size_t bytes) {
  require(bytes);
  BufferPtr buffer = Buffer::allocate(bytes);
  read(buffer->data(), bytes);
  return buffer;
}

}  // namespace weft::io
