// Plans by their keys. All caches share one order of use, and one budget.
#pragma once

#include <cstdint>
#include <list>
#include <memory>
#include <unordered_map>
#include <vector>

#include "core/backend.h"

namespace weft {

using PlanKey = std::vector<std::int64_t>;

class CacheEntry {
 public:
  virtual ~CacheEntry() = default;
  /// Only `code` and `device` count. It is called under the caches' lock, so it must take none.
  virtual Footprint footprint() const = 0;
};

class UntypedPlanCache {
 public:
  UntypedPlanCache() = default;
  UntypedPlanCache(const UntypedPlanCache&) = delete;
  UntypedPlanCache& operator=(const UntypedPlanCache&) = delete;
  ~UntypedPlanCache();

  std::shared_ptr<CacheEntry> find(const PlanKey& key);
  /// Returns the entry that the key has now: another one if a second thread came first.
  std::shared_ptr<CacheEntry> insert(const PlanKey& key, std::shared_ptr<CacheEntry> entry);

  /// Drops the entries that were used longest ago, until all caches fit the budget. The newest entry stays.
  static void fit_budget();
  static std::int64_t entry_count();

 private:
  struct Slot {
    UntypedPlanCache* cache;
    std::uint64_t hash;
    PlanKey key;
    std::shared_ptr<CacheEntry> entry;
    Charge charge;
  };
  using Slots = std::list<Slot>;

  /// Newest first.
  static Slots& all_slots();
  static void move_out(Slots::iterator slot, Slots& dropped);
  static void evict_past_caps(Slots& dropped);
  std::shared_ptr<CacheEntry> use(std::uint64_t hash, const PlanKey& key);

  std::unordered_multimap<std::uint64_t, Slots::iterator> slots_;
};

template <class Entry>
class PlanCache {
 public:
  std::shared_ptr<Entry> find(const PlanKey& key) { return std::static_pointer_cast<Entry>(cache_.find(key)); }
  std::shared_ptr<Entry> insert(const PlanKey& key, std::shared_ptr<Entry> entry) {
    return std::static_pointer_cast<Entry>(cache_.insert(key, std::move(entry)));
  }

 private:
  UntypedPlanCache cache_;
};

}  // namespace weft
