#include "io/shard_stream.h"

#include <cstring>

#include "core/check.h"

namespace weft::io {

ShardStream::ShardStream(std::vector<Shard> shards, bool map_files) : shards_(std::move(shards)), mappable_(map_files) {
  for (const Shard& shard : shards_) {
    total_ += shard.size;
    mappable_ = mappable_ && shard.on_disk;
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
    shards_[index_++].bytes = {};
    offset_ = 0;
    file_.reset();
  }
  Shard& shard = shards_[index_];
  if (shard.on_disk && file_ == nullptr) {
    file_ = std::make_unique<InputFile>(shard.name);
    Check{shard.name}(file_->size() == shard.size, "the file changed while it was being read");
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
    if (shard.on_disk) {
      file_->read(offset_, target, count);
    } else {
      std::memcpy(target, shard.bytes.view.data() + offset_, count);
    }
    advance(count);
    done += count;
  }
}

std::vector<Shard> ShardStream::take_mapped(std::size_t bytes) {
  require(bytes);
  std::vector<Shard> pieces;
  while (mappable_ && bytes > 0) {
    Shard& shard = current();
    if (shard.bytes.owner == nullptr) shard.bytes = file_->map();
    const std::size_t count = std::min(bytes, shard.size - offset_);
    pieces.push_back(
        {.name = shard.name, .size = count, .bytes = {shard.bytes.view.substr(offset_, count), shard.bytes.owner}});
    advance(count);
    bytes -= count;
  }
  return pieces;
}

BufferPtr ShardStream::take(std::size_t bytes) {
  constexpr std::size_t kWorthBorrowing = 4096;
  require(bytes);
  if (mappable_ && bytes >= kWorthBorrowing) {
    Shard& shard = current();
    if (offset_ % 4 == 0 && bytes <= shard.size - offset_) {
      if (shard.bytes.owner == nullptr) shard.bytes = file_->map();
      // The mapping outlives a weight that has been packed, and that weight's pages should not.
      const Bytes part{shard.bytes.view.substr(offset_, bytes), shard.bytes.owner};
      const std::shared_ptr<const void> owner(part.view.data(), [part](const void*) { release_mapped(part); });
      BufferPtr buffer = Buffer::borrow(part.view.data(), bytes, owner);
      advance(bytes);
      return buffer;
    }
  }
  BufferPtr buffer = Buffer::allocate(bytes);
  read(buffer->data(), bytes);
  return buffer;
}

}  // namespace weft::io
