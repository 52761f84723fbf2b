#include "backend/cuda/execution/layout.h"

#include <map>
#include <numeric>
#include <utility>

#include "backend/cuda/runtime/memory.h"
#include "plan/arena.h"

namespace weft::cuda {
namespace {

// Reusing memory makes independent launches wait for each other. Up to this size none is reused.
constexpr std::size_t kLargestUnsharedArena = std::size_t{512} << 20;
constexpr std::size_t kMostBranchingLaunches = 4096;
// In a larger arena, blocks up to this size are still not reused.
constexpr std::size_t kLargestUnsharedBlock = std::size_t{64} << 10;
// Copying a smaller value into the arena is quicker than uploading a table with its new address.
constexpr std::size_t kSmallestIndirectValue = std::size_t{1} << 20;

void find_sources(const LaunchList& list, bool fixed, std::vector<MemoryLayout::OfLaunch>& launches) {
  std::vector<int> write_counts(list.graph.nodes.size());
  for (const Launch& launch : list.launches) {
    for (const Argument& argument : launch.arguments) {
      if (argument.is_written) ++write_counts[argument.value];
    }
  }
  std::vector<std::vector<int>> writers(list.graph.nodes.size());
  for (int index = 0; index < static_cast<int>(launches.size()); ++index) {
    const Launch& launch = list.launches[index];
    MemoryLayout::OfLaunch& entry = launches[index];
    entry.is_constant = fixed && launch.provider != Provider::Host && !launch.is_transient;
    for (const Argument& argument : launch.arguments) {
      if (argument.is_written) entry.is_constant &= write_counts[argument.value] == 1;
      if (!argument.is_read) continue;
      const std::vector<int>& known = writers[argument.value];
      entry.is_constant &=
          known.empty() ? list.graph[argument.value].is(Prim::Constant) : launches[known[0]].is_constant;
      entry.sources.insert(entry.sources.end(), known.begin(), known.end());
    }
    std::sort(entry.sources.begin(), entry.sources.end());
    entry.sources.erase(std::unique(entry.sources.begin(), entry.sources.end()), entry.sources.end());
    for (const Argument& argument : launch.arguments) {
      if (!argument.is_written) continue;
      std::vector<int>& known = writers[argument.value];
      if (known.empty() || known.back() != index) known.push_back(index);
    }
  }
}

// The large values that only argument tables name. A table can change from run to run, unlike the arguments in a
// captured CUDA graph, so these values need not be copied into the arena.
std::vector<bool> find_indirect_values(const LaunchList& list, const std::vector<MemoryLayout::OfLaunch>& launches) {
  std::vector<bool> is_indirect;
  for (const GraphNode& node : list.graph.nodes) is_indirect.push_back(node.type.bytes() >= kSmallestIndirectValue);
  for (std::size_t index = 0; index < launches.size(); ++index) {
    if (list.launches[index].by_table && !launches[index].is_constant) continue;
    for (const Argument& argument : list.launches[index].arguments) {
      if (argument.value != kNoValue) is_indirect[argument.value] = false;
    }
  }
  return is_indirect;
}

// For each launch, the earlier ones that must be done with some memory before it writes there.
using Hazards = std::vector<std::vector<int>>;

void add_hazards(const std::vector<int>& earlier, const std::vector<int>& later, Hazards& hazards) {
  for (const int launch : later) {
    std::copy_if(earlier.begin(), earlier.end(), std::back_inserter(hazards[launch]),
                 [&](int other) { return other < launch; });
  }
}

void add_reuse_hazards(const std::vector<plan::Lifetime>& blocks, const std::vector<std::size_t>& offsets,
                       const std::vector<std::vector<int>>& users, Hazards& hazards) {
  std::vector<std::size_t> order(blocks.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](std::size_t a, std::size_t b) { return offsets[a] < offsets[b]; });
  for (auto low = order.begin(); low != order.end(); ++low) {
    for (auto high = low + 1; high != order.end() && offsets[*high] < offsets[*low] + blocks[*low].bytes; ++high) {
      const bool low_is_first = blocks[*low].last < blocks[*high].first;
      add_hazards(users[low_is_first ? *low : *high], users[low_is_first ? *high : *low], hazards);
    }
  }
}

void order_launches(std::vector<MemoryLayout::OfLaunch>& launches, Hazards hazards, bool in_line) {
  std::vector<std::vector<bool>> ancestors(launches.size());
  int previous = -1;
  for (int index = 0; index < static_cast<int>(launches.size()); ++index) {
    MemoryLayout::OfLaunch& entry = launches[index];
    if (entry.is_constant) continue;
    if (in_line) {
      if (previous >= 0) entry.waits_for = {previous};
      previous = index;
      continue;
    }
    std::vector<bool>& before = ancestors[index];
    before.resize(index);
    std::vector<int>& needed = hazards[index];
    needed.insert(needed.end(), entry.sources.begin(), entry.sources.end());
    std::sort(needed.begin(), needed.end());
    for (auto source = needed.rbegin(); source != needed.rend(); ++source) {
      if (before[*source] || launches[*source].is_constant) continue;
      entry.waits_for.push_back(*source);
      before[*source] = true;
      for (int earlier = 0; earlier < *source; ++earlier)
        before[earlier] = before[earlier] || ancestors[*source][earlier];
    }
  }
}

}  // namespace

MemoryLayout::MemoryLayout(const LaunchList& list, const std::vector<std::size_t>& workspace_bytes, bool fixed)
    : is_used(list.graph.nodes.size()), values(list.graph.nodes.size(), kOutside), launches(list.launches.size()) {
  const Graph& graph = list.graph;
  find_sources(list, fixed, launches);
  const int end = static_cast<int>(launches.size());
  std::vector<bool> is_passed(graph.nodes.size());
  for (const ValueId input : graph.inputs) is_passed[input] = true;
  for (const ValueId output : graph.outputs) is_passed[list.storage[output]] = true;

  const std::vector<bool> is_indirect = fixed ? find_indirect_values(list, launches) : std::vector<bool>();
  const bool branches = fixed && launches.size() <= kMostBranchingLaunches;

  std::vector<plan::Lifetime> lifetimes;
  std::vector<std::vector<int>> users;
  std::map<ValueId, std::vector<int>> indirect_users;
  std::vector<std::size_t*> places;
  const auto add = [&](std::size_t& place, std::size_t bytes, int index, bool lasts) {
    place = lifetimes.size();
    places.push_back(&place);
    users.push_back({index});
    lasts |= branches && bytes <= kLargestUnsharedBlock;
    lifetimes.push_back(
        {(bytes + kDeviceAlignment - 1) / kDeviceAlignment * kDeviceAlignment, lasts ? 0 : index, lasts ? end : index});
  };
  for (int index = 0; index < end; ++index) {
    const Launch& launch = list.launches[index];
    MemoryLayout::OfLaunch& entry = launches[index];
    if (workspace_bytes[index] > 0) add(entry.workspace, workspace_bytes[index], index, entry.is_constant);
    if (launch.by_table) add(entry.table, launch.arguments.size() * sizeof(std::uint64_t), index, true);
    for (const Argument& argument : launch.arguments) {
      const ValueId value = argument.value;
      if (value != kNoValue) is_used[value] = true;
      if (value == kNoValue || graph[value].is(Prim::Constant) || (is_passed[value] && !fixed)) continue;
      if (is_passed[value] && is_indirect[value]) {
        indirect_users[value].push_back(index);
        continue;
      }
      if (values[value] == kOutside)
        add(values[value], graph[value].type.bytes(), index, is_passed[value] || entry.is_constant);
      lifetimes[values[value]].last = std::max(lifetimes[values[value]].last, index);
      if (users[values[value]].back() != index) users[values[value]].push_back(index);
    }
  }

  plan::ArenaLayout arena;
  for (const plan::Lifetime& lifetime : lifetimes)
    arena.offsets.push_back(std::exchange(arena.bytes, arena.bytes + lifetime.bytes));
  const bool shares = !fixed || arena.bytes > kLargestUnsharedArena || launches.size() > kMostBranchingLaunches;
  if (shares) arena = plan::layout_arena(lifetimes, kDeviceAlignment);
  for (std::size_t i = 0; i < places.size(); ++i) *places[i] = arena.offsets[i];
  arena_bytes = arena.bytes;
  Hazards hazards(launches.size());
  if (shares && branches) add_reuse_hazards(lifetimes, arena.offsets, users, hazards);
  for (const auto& [value, its_users] : indirect_users) indirect.push_back(value);
  for (const Overwrite& overwrite : list.overwrites) {
    if (indirect_users.contains(overwrite.input) && indirect_users.contains(overwrite.output))
      add_hazards(indirect_users[overwrite.input], indirect_users[overwrite.output], hazards);
  }
  order_launches(launches, std::move(hazards), !branches);
}

}  // namespace weft::cuda
