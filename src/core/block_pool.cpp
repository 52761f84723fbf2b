#include "core/block_pool.h"

#include <algorithm>
#include <array>
#include <bit>
#include <chrono>
#include <mutex>
#include <optional>
#include <thread>

#include "platform/memory.h"
#include "platform/threads.h"

namespace weft {
namespace {

/// Trivially destructible, since buffers in static variables are freed at exit.
class BlockPool {
 public:
  Pages take(std::size_t bytes, std::size_t largest, std::size_t bytes_if_new) {
    budget();  // A bad setting throws here, and not where a block comes back.
    const std::lock_guard lock(mutex_);
    const auto fits = [&](const IdleBlock& block) {
      return block.pages.bytes >= bytes && block.pages.bytes <= largest;
    };
    std::optional<std::size_t> best;
    for (std::size_t i = 0; i < count_; ++i) {
      if (fits(idle_[i]) && (!best || idle_[i].pages.bytes <= idle_[*best].pages.bytes)) best = i;
    }
    const Pages pages = best ? remove(*best) : allocate(bytes_if_new);
    in_use_ += size_of(pages);
    peak_ = std::max(peak_, in_use_);
    return pages;
  }

  void give_back(const Pages& pages, bool reusable) noexcept {
    const std::lock_guard lock(mutex_);
    const std::int64_t bytes = size_of(pages);
    in_use_ -= bytes;
    const std::int64_t room = budget_left() - bytes;
    if (!reusable || room < 0 || !has_sweeper()) {
      peak_ = std::max(peak_ - bytes, in_use_);
      earlier_peak_ -= bytes;
      return free_pages(pages);
    }
    free_down_to(room);
    if (count_ == idle_.size()) free_pages(remove(0));
    idle_[count_++] = {pages, sweeps_};
    add_to(Account::Idle, bytes);
  }

  void trim(std::int64_t bytes) noexcept {
    const std::lock_guard lock(mutex_);
    free_down_to(bytes);
  }

 private:
  struct IdleBlock {
    Pages pages;
    std::uint64_t since_sweep;
  };

  static std::int64_t size_of(const Pages& pages) { return static_cast<std::int64_t>(pages.bytes); }

  Pages remove(std::size_t index) {
    const Pages pages = idle_[index].pages;
    std::copy(idle_.begin() + index + 1, idle_.begin() + count_, idle_.begin() + index);
    --count_;
    add_to(Account::Idle, -size_of(pages));
    return pages;
  }

  void free_down_to(std::int64_t bytes) {
    while (count_ > 0 && balance(Account::Idle) > bytes) free_pages(remove(0));
  }

  /// Frees idle blocks first, so that keeping them hardly raises peak memory.
  Pages allocate(std::size_t bytes) {
    const std::int64_t needed = in_use_ + static_cast<std::int64_t>(bytes);
    const std::int64_t peak = std::max({peak_, earlier_peak_, needed});
    free_down_to(peak + peak / 8 - needed);
    try {
      return allocate_pages(bytes);
    } catch (const std::bad_alloc&) {
      free_down_to(0);
      return allocate_pages(bytes);
    }
  }

  bool has_sweeper();

  /// Frees the blocks that have lain idle from one sweep to the next. It ends when there are none left.
  void sweep() {
    for (bool again = true; again;) {
      std::this_thread::sleep_for(std::chrono::seconds(1));
      const std::lock_guard lock(mutex_);
      while (count_ > 0 && idle_[0].since_sweep < sweeps_) free_pages(remove(0));
      ++sweeps_;
      earlier_peak_ = std::exchange(peak_, in_use_);
      again = sweeping_ = count_ > 0;
    }
  }

  bool sweeping_ = false;
  std::mutex mutex_;
  /// Oldest first.
  std::array<IdleBlock, 256> idle_ = {};
  std::size_t count_ = 0;
  std::int64_t in_use_ = 0;
  /// The most that has been in use since the last sweep, and in the period before.
  std::int64_t peak_ = 0;
  std::int64_t earlier_peak_ = 0;
  std::uint64_t sweeps_ = 0;
};

constinit BlockPool block_pool;

bool BlockPool::has_sweeper() {
  if (!platform::kReturnsMemory) return true;  // The system would not take freed blocks back.
  // The sweeper's thread does not survive a fork, so it must not hold the lock then, and the child starts its own.
  [[maybe_unused]] static const bool registered = [] {
    platform::on_fork([] { block_pool.mutex_.lock(); }, [] { block_pool.mutex_.unlock(); },
                      [] {
                        block_pool.sweeping_ = false;
                        block_pool.mutex_.unlock();
                      });
    return true;
  }();
  try {
    sweeping_ = sweeping_ || platform::start_thread([this] { sweep(); });
  } catch (const std::bad_alloc&) {
    return false;  // Without a sweeper, no idle block is kept.
  }
  return sweeping_;
}

Pages take_for_arena(std::size_t bytes) {
  // Sizes come in steps, so that an arena which grows a little with each call is not made anew each time.
  const std::size_t step =
      bytes >= kHugePage / 8 ? std::max(std::bit_floor(bytes) / 8, kHugePage) : std::bit_ceil(bytes);
  const std::size_t rounded = (bytes + step - 1) / step * step;
  return block_pool.take(bytes, rounded > SIZE_MAX / 4 ? SIZE_MAX : 4 * rounded, rounded);
}

}  // namespace

Block::Block(std::size_t bytes, Use use)
    : pages_(use == Use::Arena ? take_for_arena(bytes) : block_pool.take(bytes, bytes + bytes / 8, bytes)),
      charge_(Account::Stored, bytes) {}

Block::~Block() { block_pool.give_back(pages_, reusable_); }

void trim_block_pool(std::int64_t bytes) noexcept { block_pool.trim(bytes); }

}  // namespace weft
