#pragma once

#include <cstdint>
#include <list>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <vector>

namespace weft {

using PlanKey = std::vector<std::int64_t>;

struct PlanKeyHash {
  std::size_t operator()(const PlanKey& key) const {
    std::uint64_t hash = key.size();
    for (const std::int64_t word : key)
      hash = (hash ^ (hash >> 29) ^ static_cast<std::uint64_t>(word)) * 0x9e3779b97f4a7c15;
    return static_cast<std::size_t>(hash ^ (hash >> 32));
  }
};

/// Keeps the entries that were used last, within bounds on their number and on their `retained_bytes()`.
template <class Entry>
class PlanCache {
 public:
  explicit PlanCache(std::size_t most_entries) : most_entries_(most_entries) {}

  std::shared_ptr<Entry> find(const PlanKey& key) {
    const std::lock_guard lock(mutex_);
    const auto found = slots_.find(key);
    if (found == slots_.end()) return nullptr;
    recency_.splice(recency_.begin(), recency_, found->second.place);
    return found->second.entry;
  }

  /// Returns the entry that the key has now: another one if a second thread came first.
  std::shared_ptr<Entry> insert(const PlanKey& key, std::shared_ptr<Entry> entry) {
    const std::lock_guard lock(mutex_);
    // Made first, so that running out of memory cannot leave a slot without a place.
    std::list<const PlanKey*> place(1);
    const auto [slot, inserted] = slots_.try_emplace(key, Slot{std::move(entry), place.begin()});
    if (!inserted) return slot->second.entry;
    place.front() = &slot->first;
    recency_.splice(recency_.begin(), place);
    std::size_t bytes = 0;
    for (const auto& [words, other] : slots_) bytes += weight_of(words, other);
    while (slots_.size() > most_entries_ || (bytes > kMostBytes && slots_.size() > kFewestEntries)) {
      const auto oldest = slots_.find(*recency_.back());
      bytes -= std::min(bytes, weight_of(oldest->first, oldest->second));
      recency_.pop_back();
      slots_.erase(oldest);
    }
    return slot->second.entry;
  }

 private:
  static constexpr std::size_t kMostBytes = std::size_t{768} << 20;
  // Lets a large model alternate between, say, its full batch and its last one.
  static constexpr std::size_t kFewestEntries = 3;

  struct Slot {
    std::shared_ptr<Entry> entry;
    std::list<const PlanKey*>::iterator place = {};
  };

  // The graph and its plans take some tens of bytes for each word of the key.
  static std::size_t weight_of(const PlanKey& key, const Slot& slot) {
    return slot.entry->retained_bytes() + 64 * key.size();
  }

  const std::size_t most_entries_;
  std::mutex mutex_;
  std::unordered_map<PlanKey, Slot, PlanKeyHash> slots_;
  std::list<const PlanKey*> recency_;
};

}  // namespace weft
