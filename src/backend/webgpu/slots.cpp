#include "backend/webgpu/slots.h"

#include <map>

namespace weft::webgpu {
namespace {

std::vector<bool> find_outside_values(const DispatchList& list) {
  std::vector<bool> outside;
  for (const Value& value : list.values) outside.push_back(value.is_leaf);
  for (const ValueId output : list.graph.outputs) outside[list.storage[output]] = true;
  return outside;
}

}  // namespace

Slots assign_slots(const DispatchList& list) {
  const std::vector<bool> outside = find_outside_values(list);
  std::vector<const Dispatch*> last_use(list.values.size());
  for (const Dispatch& dispatch : list.dispatches) {
    for (const ValueId id : dispatch.buffers) last_use[id] = &dispatch;
  }

  Slots slots{std::vector<int>(list.values.size(), Slots::kNone)};
  std::multimap<std::size_t, int> free_by_size;
  // The smallest free slot that is large enough, or else the largest, which grows.
  const auto take = [&](std::size_t bytes) {
    if (free_by_size.empty()) {
      slots.arena_bytes.push_back(bytes);
      return slots.count++;
    }
    auto found = free_by_size.lower_bound(bytes);
    if (found == free_by_size.end()) --found;
    const int slot = found->second;
    free_by_size.erase(found);
    slots.arena_bytes[slot] = std::max(slots.arena_bytes[slot], bytes);
    return slot;
  };
  for (const Dispatch& dispatch : list.dispatches) {
    for (const ValueId id : dispatch.buffers) {
      if (outside[id] || slots.of_value[id] != Slots::kNone) continue;
      slots.of_value[id] = take(static_cast<std::size_t>(list.values[id].elements) * kWordBytes);
    }
    for (const ValueId id : dispatch.buffers) {
      if (outside[id] || last_use[id] != &dispatch) continue;
      free_by_size.emplace(slots.arena_bytes[slots.of_value[id]], slots.of_value[id]);
    }
  }
  for (std::size_t id = 0; id < outside.size(); ++id) {
    if (outside[id] && last_use[id] != nullptr) slots.of_value[id] = slots.count++;
  }
  return slots;
}

}  // namespace weft::webgpu
