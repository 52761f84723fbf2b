#include "engine/plan_cache.h"

#include <algorithm>
#include <mutex>

#include "core/block_pool.h"

namespace weft {
namespace {

/// Entries are destroyed only after this mutex is released, since they may own further caches.
constinit std::mutex plan_caches_mutex;

/// Caps on all plans, within the budget. A program that never repeats a shape would otherwise fill the whole budget
/// with plans that it never reuses.
constexpr std::int64_t kMostPlanBytes = std::int64_t{32} << 20;
constexpr std::int64_t kMostDeviceBytes = std::int64_t{768} << 20;
/// This many of each cache's newest entries are exempt from the caps, so that a large model can alternate between, say,
/// a full batch and a shorter last one.
constexpr int kNewestOfEachCache = 3;

std::uint64_t hash_of(const PlanKey& key) {
  std::uint64_t hash = key.size();
  for (const std::int64_t word : key)
    hash = (hash ^ (hash >> 29) ^ static_cast<std::uint64_t>(word)) * 0x9e3779b97f4a7c15;
  return hash ^ (hash >> 32);
}

}  // namespace

UntypedPlanCache::Slots& UntypedPlanCache::all_slots() {
  static auto& slots = *new Slots;
  return slots;
}

UntypedPlanCache::~UntypedPlanCache() {
  Slots dropped;
  const std::lock_guard lock(plan_caches_mutex);
  for (const auto& [hash, slot] : slots_) dropped.splice(dropped.end(), all_slots(), slot);
}

std::shared_ptr<CacheEntry> UntypedPlanCache::use(std::uint64_t hash, const PlanKey& key) {
  for (auto [match, end] = slots_.equal_range(hash); match != end; ++match) {
    if (match->second->key != key) continue;
    all_slots().splice(all_slots().begin(), all_slots(), match->second);
    return match->second->entry;
  }
  return nullptr;
}

std::shared_ptr<CacheEntry> UntypedPlanCache::find(const PlanKey& key) {
  const std::uint64_t hash = hash_of(key);
  const std::lock_guard lock(plan_caches_mutex);
  return use(hash, key);
}

std::shared_ptr<CacheEntry> UntypedPlanCache::insert(const PlanKey& key, std::shared_ptr<CacheEntry> entry) {
  const std::uint64_t hash = hash_of(key);
  // Made first, so that running out of memory changes nothing.
  Slots made;
  made.push_back({this, hash, key, entry, {Account::Plans, sizeof(Slot) + key.size() * sizeof(key[0])}});
  {
    const std::lock_guard lock(plan_caches_mutex);
    if (std::shared_ptr<CacheEntry> known = use(hash, key)) return known;
    slots_.emplace(hash, made.begin());
    all_slots().splice(all_slots().begin(), made);
  }
  fit_budget();
  return entry;
}

void UntypedPlanCache::move_out(Slots::iterator slot, Slots& dropped) {
  auto match = slot->cache->slots_.equal_range(slot->hash).first;
  while (match->second != slot) ++match;
  slot->cache->slots_.erase(match);
  dropped.splice(dropped.end(), all_slots(), slot);
}

void UntypedPlanCache::evict_past_caps(Slots& dropped) {
  // What the exempt entries took at the last scan. Without it, one huge exempt plan would make every call scan all
  // entries again.
  static Footprint exempt;
  const auto over = [](Account account, std::size_t outside, std::int64_t cap) {
    return balance(account) - static_cast<std::int64_t>(outside) > cap;
  };
  if (!over(Account::Plans, exempt.code, kMostPlanBytes) && !over(Account::Device, exempt.device, kMostDeviceBytes)) {
    return;
  }
  std::unordered_map<const UntypedPlanCache*, int> seen;
  Footprint kept;
  exempt = {};
  for (auto next = all_slots().begin(); next != all_slots().end();) {
    const auto slot = next++;
    const Footprint own = slot->entry->footprint();
    const bool is_exempt = seen[slot->cache]++ < kNewestOfEachCache;
    Footprint& sum = is_exempt ? exempt : kept;
    sum.code += own.code + sizeof(Slot) + slot->key.size() * sizeof(slot->key[0]);
    sum.device += own.device;
    // Evicts down to 7/8 of the caps, so that the next few plans find room without a scan.
    const bool fits =
        kept.code <= kMostPlanBytes / 8 * 7 && (own.device == 0 || kept.device <= kMostDeviceBytes / 8 * 7);
    if (!is_exempt && !fits) move_out(slot, dropped);
  }
}

void UntypedPlanCache::fit_budget() {
  {
    Slots dropped;
    const std::lock_guard lock(plan_caches_mutex);
    evict_past_caps(dropped);
  }
  // Plans share their weights, so only dropping one shows how much that frees.
  while (budget_left() < 0) {
    Slots dropped;
    const std::lock_guard lock(plan_caches_mutex);
    if (all_slots().size() <= 1) break;
    move_out(std::prev(all_slots().end()), dropped);
  }
  if (balance(Account::Idle) > budget_left()) trim_block_pool(budget_left());
}

std::int64_t UntypedPlanCache::entry_count() {
  const std::lock_guard lock(plan_caches_mutex);
  return std::ssize(all_slots());
}

}  // namespace weft
