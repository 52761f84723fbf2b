// The accounts of the engine's memory, and the one budget that all its caches share.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>

namespace weft {

enum class Account : std::uint8_t {
  Stored,   ///< Tensors, prepared weights, and the arenas of the runs in progress.
  Copies,   ///< The part of Stored that is prepared weights whose originals are in memory as well.
  Pending,  ///< The part of Stored that only work which is still to be done keeps alive.
  Plans,    ///< The graphs and kernels of cached plans.
  Device,   ///< What cached plans keep on a GPU.
  Idle,     ///< Freed blocks that wait to be used again.
};

std::int64_t balance(Account account);
void add_to(Account account, std::int64_t bytes);
/// The highest that Stored has been.
std::int64_t peak_stored();

/// Bytes that are on an account for as long as this lives.
class Charge {
 public:
  Charge() = default;
  Charge(Account account, std::size_t bytes) : account_(account), bytes_(static_cast<std::int64_t>(bytes)) {
    add_to(account_, bytes_);
  }
  Charge(Charge&& other) noexcept : account_(other.account_), bytes_(std::exchange(other.bytes_, 0)) {}
  Charge& operator=(Charge other) noexcept {
    std::swap(account_, other.account_);
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~Charge() {
    if (bytes_ != 0) add_to(account_, -bytes_);
  }

 private:
  Account account_ = Account::Stored;
  std::int64_t bytes_ = 0;
};

/// The most that Copies, Plans, Device and Idle may hold together. It starts as `WEFT_MEMORY_BUDGET`, or as a quarter
/// of the memory that the process may use. Throws if that variable is not a size.
std::int64_t budget();
void set_budget(std::int64_t bytes);
/// What Copies, Plans and Device leave of the budget. It may be negative.
std::int64_t budget_left();

/// A number of bytes, or of K, M or G in powers of 1,024.
std::int64_t parse_bytes(std::string_view text, std::string_view subject);

}  // namespace weft
