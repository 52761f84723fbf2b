// Host memory for large tensors and for arenas. A freed block is kept for a moment: programs free and take like sizes
// again and again, and fresh pages from the system cost more to touch than most kernels take to run.
#pragma once

#include <cstdint>

#include "core/budget.h"
#include "core/pages.h"

namespace weft {

/// Memory that is borrowed from the pool. It is aligned to 64 bytes, and not initialised.
class Block {
 public:
  enum class Use : std::uint8_t {
    Tensor,
    /// Returned when a run ends, so a block that is several times too large will do.
    Arena,
  };

  /// Throws `std::bad_alloc`.
  Block(std::size_t bytes, Use use);
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;
  ~Block();

  std::byte* data() const { return pages_.data; }
  /// For a size that is not likely to be needed again, such as a weight's.
  void free_when_done() { reusable_ = false; }

 private:
  Pages pages_;
  Charge charge_;
  bool reusable_ = true;
};

/// Gives idle blocks back to the system, oldest first, until at most so many bytes are left.
void trim_block_pool(std::int64_t bytes = 0) noexcept;

}  // namespace weft
