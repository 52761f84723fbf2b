#include "backend/webgl/slots.h"

#include <map>

namespace weft::webgl {

TextureSlots assign_textures(const DrawList& list) {
  // A value reuses a texture of at most this many times its size, since a tile-based GPU may load and store all of a
  // target, however little is drawn.
  constexpr std::size_t kMostExcess = 8;
  std::vector<const Draw*> last_use(list.graph.nodes.size());
  for (const Draw& draw : list.draws) {
    for (const ValueId id : draw.targets) last_use[id] = &draw;
    for (const ValueId id : draw.textures) last_use[id] = &draw;
  }
  for (const ValueId output : list.graph.outputs) last_use[list.storage[output]] = nullptr;

  TextureSlots slots{std::vector<int>(last_use.size(), TextureSlots::kNone)};
  std::multimap<std::size_t, int> free_by_size;
  const auto take = [&](Extent wanted, bool exactly) {
    const auto end = free_by_size.upper_bound(wanted.bytes() * (exactly ? 1 : kMostExcess));
    for (auto found = free_by_size.lower_bound(wanted.bytes()); found != end; ++found) {
      const Extent& has = slots.extents[found->second];
      if (has.width >= wanted.width && has.height >= wanted.height && has.layers >= wanted.layers)
        return free_by_size.extract(found).mapped();
    }
    slots.extents.push_back(wanted);
    return static_cast<int>(slots.extents.size()) - 1;
  };
  for (const Draw& draw : list.draws) {
    // All targets of a draw must have one size.
    for (const ValueId id : draw.targets) {
      if (last_use[id] != nullptr) slots.of_value[id] = take(draw.layout.extent(), draw.targets.size() > 1);
    }
    for (const std::vector<ValueId>* used : {&draw.textures, &draw.targets}) {
      for (const ValueId id : *used) {
        const int slot = slots.of_value[id];
        if (slot != TextureSlots::kNone && last_use[id] == &draw)
          free_by_size.emplace(slots.extents[slot].bytes(), slot);
      }
    }
  }
  return slots;
}

}  // namespace weft::webgl
