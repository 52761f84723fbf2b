#include "core/block_cache.h"

#ifdef __linux__
#include <sys/mman.h>
#include <unistd.h>
#endif

#include <algorithm>
#include <array>
#include <cstdint>
#include <mutex>
#include <new>

namespace weft {
namespace {

constexpr std::size_t kBlockAlignment = 64;
constexpr std::size_t kSmallestCachedBlock = std::size_t{32} << 10;
constexpr std::size_t kMostCachedBytes = std::size_t{256} << 20;

struct CachedBlock {
  void* memory;
  std::size_t bytes;
};

// Oldest first. Trivially destructible, since buffers in static variables are freed at exit.
constinit std::mutex block_cache_mutex;
std::array<CachedBlock, 256> cached_blocks;
std::size_t cached_block_count = 0;
std::size_t cached_block_bytes = 0;

// Aligned by hand. glibc's aligned allocation cuts slivers off each block, which then keep freed blocks from merging:
// the heap grew by most of a model's size while its weights passed through. The byte before a block holds its offset.
void* new_block(std::size_t bytes) {
  auto* start = static_cast<std::uint8_t*>(::operator new(bytes + kBlockAlignment));
  const std::size_t offset = kBlockAlignment - reinterpret_cast<std::uintptr_t>(start) % kBlockAlignment;
  start[offset - 1] = static_cast<std::uint8_t>(offset);
  return start + offset;
}

void delete_block(void* block) {
  auto* aligned = static_cast<std::uint8_t*>(block);
  ::operator delete(aligned - aligned[-1]);
}

void* remove_cached_block(std::size_t index) {
  const CachedBlock block = cached_blocks[index];
  std::copy(cached_blocks.begin() + index + 1, cached_blocks.begin() + cached_block_count,
            cached_blocks.begin() + index);
  --cached_block_count;
  cached_block_bytes -= block.bytes;
  return block.memory;
}

/// The allocator may keep a freed block's pages for itself, in an arena for each thread.
void discard_pages([[maybe_unused]] const CachedBlock& block) {
#ifdef __linux__
  const auto page = static_cast<std::size_t>(getpagesize());
  const std::size_t lead = page - reinterpret_cast<std::uintptr_t>(block.memory) % page;
  madvise(static_cast<std::byte*>(block.memory) + lead, (block.bytes - lead) / page * page, MADV_DONTNEED);
#endif
}

void free_oldest_block() { delete_block(remove_cached_block(0)); }

}  // namespace

void* take_block(std::size_t bytes) {
  if (bytes >= kSmallestCachedBlock) {
    const std::lock_guard lock(block_cache_mutex);
    for (std::size_t i = cached_block_count; i-- > 0;) {
      if (cached_blocks[i].bytes == bytes) return remove_cached_block(i);
    }
    // Freeing as much as is taken keeps the cache from raising the peak.
    const std::size_t target = cached_block_bytes - std::min(cached_block_bytes, bytes);
    while (cached_block_bytes > target) free_oldest_block();
  }
  return new_block(bytes);
}

void return_block(void* block, std::size_t bytes) noexcept {
  if (bytes < kSmallestCachedBlock || bytes > kMostCachedBytes) return delete_block(block);
  const std::lock_guard lock(block_cache_mutex);
  while (cached_block_count == cached_blocks.size() || cached_block_bytes + bytes > kMostCachedBytes) {
    free_oldest_block();
  }
  cached_blocks[cached_block_count++] = {block, bytes};
  cached_block_bytes += bytes;
}

void trim_block_cache() noexcept {
  const std::lock_guard lock(block_cache_mutex);
  while (cached_block_count > 0) {
    if (cached_blocks[0].bytes >= kLargeBlock) discard_pages(cached_blocks[0]);
    free_oldest_block();
  }
}

}  // namespace weft
