#include "plan/arena.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <numeric>

namespace weft::plan {
namespace {

// Largest first packs best, but compares every pair of blocks.
constexpr std::size_t kMostBlocksToPackBySize = 4096;

std::size_t aligned_size(const Lifetime& lifetime, std::size_t alignment) {
  return (lifetime.bytes + alignment - 1) / alignment * alignment;
}

template <class Less>
std::vector<std::size_t> blocks_ordered_by(std::size_t count, Less less) {
  std::vector<std::size_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), less);
  return order;
}

// Each block takes the lowest gap among the larger ones that are live with it.
ArenaLayout pack_by_size(std::span<const Lifetime> blocks, std::size_t alignment) {
  ArenaLayout layout{std::vector<std::size_t>(blocks.size())};
  struct Placed {
    int first, last;
    std::size_t begin, end;
  };
  std::vector<Placed> placed;  // By offset.
  placed.reserve(blocks.size());
  const auto larger = [&](std::size_t a, std::size_t b) { return blocks[a].bytes > blocks[b].bytes; };
  for (const std::size_t index : blocks_ordered_by(blocks.size(), larger)) {
    const Lifetime block = blocks[index];
    const std::size_t bytes = aligned_size(block, alignment);
    std::size_t offset = 0;
    for (const Placed& other : placed) {
      // Tests the lifetimes for overlap in one branch, which is easy to predict. Comparing each end separately would
      // make two that are not.
      if (std::max(other.first, block.first) > std::min(other.last, block.last)) continue;
      if (offset + bytes <= other.begin) break;
      offset = std::max(offset, other.end);
    }
    layout.offsets[index] = offset;
    layout.bytes = std::max(layout.bytes, offset + bytes);
    const auto before = [](std::size_t at, const Placed& other) { return at < other.begin; };
    placed.insert(std::upper_bound(placed.begin(), placed.end(), offset, before),
                  {block.first, block.last, offset, offset + bytes});
  }
  return layout;
}

// Simulates an allocator over the steps in order: each block takes the smallest free hole that fits, unless that is
// more than twice its size.
ArenaLayout pack_in_time(std::span<const Lifetime> blocks, std::size_t alignment) {
  ArenaLayout layout{std::vector<std::size_t>(blocks.size())};
  std::multimap<int, std::pair<std::size_t, std::size_t>> live;  // Last step -> size and offset.
  std::multimap<std::size_t, std::size_t> holes;                 // Size -> offset.
  const auto earlier = [&](std::size_t a, std::size_t b) { return blocks[a].first < blocks[b].first; };
  for (const std::size_t block : blocks_ordered_by(blocks.size(), earlier)) {
    for (; !live.empty() && live.begin()->first < blocks[block].first; live.erase(live.begin())) {
      holes.insert(live.begin()->second);
    }
    std::pair<std::size_t, std::size_t> place{aligned_size(blocks[block], alignment), layout.bytes};
    if (const auto hole = holes.lower_bound(place.first); hole != holes.end() && hole->first <= 2 * place.first) {
      place = *hole;
      holes.erase(hole);
    } else {
      layout.bytes += place.first;
    }
    layout.offsets[block] = place.second;
    live.emplace(blocks[block].last, place);
  }
  return layout;
}

}  // namespace

ArenaLayout layout_arena(std::span<const Lifetime> lifetimes, std::size_t alignment) {
  return lifetimes.size() <= kMostBlocksToPackBySize ? pack_by_size(lifetimes, alignment)
                                                     : pack_in_time(lifetimes, alignment);
}

}  // namespace weft::plan
