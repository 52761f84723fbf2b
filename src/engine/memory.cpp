#include "platform/memory.h"
#include "core/block_pool.h"
#include "core/check.h"
#include "core/node.h"
#include "engine/plan_cache.h"
#include "weft/engine.h"

namespace weft {

MemoryInfo memory() {
  MemoryInfo info{.tensors = Node::live_count(),
                  .buffers = Buffer::live_count(),
                  .bytes = balance(Account::Stored),
                  .peak_bytes = peak_stored(),
                  .plans = UntypedPlanCache::entry_count(),
                  .plan_bytes = balance(Account::Plans) + balance(Account::Device),
                  .idle_bytes = balance(Account::Idle),
                  .pending_bytes = balance(Account::Pending),
                  .budget_bytes = budget()};
  info.held_bytes = info.bytes + info.plan_bytes + info.idle_bytes;
  info.cache_bytes = info.plan_bytes + info.idle_bytes + balance(Account::Copies);
  return info;
}

void set_memory_budget(std::int64_t bytes) {
  Check{"set_memory_budget"}(bytes >= 0, "the budget must not be negative, got {}", bytes);
  set_budget(bytes);
  UntypedPlanCache::fit_budget();
}

void release_idle_memory() {
  trim_block_pool();
  platform::trim_heap();
}

}  // namespace weft
