// Host memory for buffers. Large blocks are kept for a while when freed: a training step frees and takes the same
// sizes again and again, and fresh pages from the system cost more to touch than most kernels take to run.
#pragma once

#include <cstddef>

namespace weft {

/// From this size on, a block is worth a system call to give its pages back.
inline constexpr std::size_t kLargeBlock = std::size_t{512} << 10;

/// Aligned to 64 bytes. Throws `std::bad_alloc`.
void* take_block(std::size_t bytes);
void return_block(void* block, std::size_t bytes) noexcept;
/// Gives all kept blocks back to the system.
void trim_block_cache() noexcept;

}  // namespace weft
