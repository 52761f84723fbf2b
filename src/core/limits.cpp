#include "weft/limits.h"

#include <atomic>
#include <forward_list>
#include <mutex>

namespace weft {
namespace {
constexpr Limits kDefaultLimits;
// Every op reads the limits, so readers take no lock, and replaced values are kept.
std::atomic<const Limits*> current_limits = &kDefaultLimits;
}  // namespace

Limits limits() { return *current_limits.load(std::memory_order_acquire); }

void set_limits(const Limits& limits) {
  static std::mutex mutex;
  static auto& versions = *new std::forward_list<Limits>;
  const std::lock_guard lock(mutex);
  current_limits.store(&versions.emplace_front(limits), std::memory_order_release);
}

}  // namespace weft
