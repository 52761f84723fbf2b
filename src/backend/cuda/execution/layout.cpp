#include "backend/cuda/execution/layout.h"

#include <utility>

#include "backend/cuda/runtime/memory.h"
#include "plan/arena.h"

namespace weft::cuda {
namespace {

// Reusing memory makes independent launches wait for each other. Up to this size none is reused, and branches run
// side by side. A larger program's kernels each fill the GPU anyway.
constexpr std::size_t kLargestUnsharedArena = std::size_t{512} << 20;
constexpr std::size_t kMostBranchingLaunches = 4096;

void find_sources(const Program& program, bool fixed, std::vector<Layout::OfLaunch>& launches) {
  std::vector<int> write_counts(program.graph.nodes.size());
  for (const Launch& launch : program.launches) {
    for (const Argument& argument : launch.arguments) {
      if (argument.is_written) ++write_counts[argument.value];
    }
  }
  std::vector<std::vector<int>> writers(program.graph.nodes.size());
  for (int index = 0; index < static_cast<int>(launches.size()); ++index) {
    const Launch& launch = program.launches[index];
    Layout::OfLaunch& entry = launches[index];
    entry.is_constant = fixed && launch.maker != Maker::Host;
    for (const Argument& argument : launch.arguments) {
      if (argument.is_written) entry.is_constant &= write_counts[argument.value] == 1;
      if (!argument.is_read) continue;
      const std::vector<int>& known = writers[argument.value];
      entry.is_constant &=
          known.empty() ? program.graph[argument.value].is(Prim::Constant) : launches[known[0]].is_constant;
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

void order_launches(std::vector<Layout::OfLaunch>& launches, bool in_line) {
  std::vector<std::vector<bool>> ancestors(launches.size());
  int previous = -1;
  for (int index = 0; index < static_cast<int>(launches.size()); ++index) {
    Layout::OfLaunch& entry = launches[index];
    if (entry.is_constant) continue;
    if (in_line) {
      if (previous >= 0) entry.waits_for = {previous};
      previous = index;
      continue;
    }
    std::vector<bool>& before = ancestors[index];
    before.resize(index);
    for (auto source = entry.sources.rbegin(); source != entry.sources.rend(); ++source) {
      if (before[*source] || launches[*source].is_constant) continue;
      entry.waits_for.push_back(*source);
      before[*source] = true;
      for (int earlier = 0; earlier < *source; ++earlier)
        before[earlier] = before[earlier] || ancestors[*source][earlier];
    }
  }
}

}  // namespace

Layout::Layout(const Program& program, const std::vector<std::size_t>& workspace_bytes, bool fixed)
    : values(program.graph.nodes.size(), kOutside), launches(program.launches.size()) {
  const Graph& graph = program.graph;
  find_sources(program, fixed, launches);
  const int end = static_cast<int>(launches.size());
  std::vector<bool> is_passed(graph.nodes.size());
  for (const ValueId input : graph.inputs) is_passed[input] = true;
  for (const ValueId output : graph.outputs) is_passed[program.storage[output]] = true;

  std::vector<plan::Lifetime> lifetimes;
  std::vector<std::size_t*> places;
  const auto add = [&](std::size_t& place, std::size_t bytes, int index, bool lasts) {
    place = lifetimes.size();
    places.push_back(&place);
    lifetimes.push_back(
        {(bytes + kDeviceAlignment - 1) / kDeviceAlignment * kDeviceAlignment, lasts ? 0 : index, lasts ? end : index});
  };
  for (int index = 0; index < end; ++index) {
    const Launch& launch = program.launches[index];
    Layout::OfLaunch& entry = launches[index];
    if (workspace_bytes[index] > 0) add(entry.workspace, workspace_bytes[index], index, entry.is_constant);
    if (launch.by_table) add(entry.table, launch.arguments.size() * sizeof(std::uint64_t), index, true);
    for (const Argument& argument : launch.arguments) {
      const ValueId value = argument.value;
      if (value == kNoValue || graph[value].is(Prim::Constant) || (is_passed[value] && !fixed)) continue;
      if (values[value] == kOutside)
        add(values[value], graph[value].type.bytes(), index, is_passed[value] || entry.is_constant);
      lifetimes[values[value]].last = std::max(lifetimes[values[value]].last, index);
    }
  }

  plan::ArenaLayout arena;
  for (const plan::Lifetime& lifetime : lifetimes)
    arena.offsets.push_back(std::exchange(arena.bytes, arena.bytes + lifetime.bytes));
  const bool shares = !fixed || arena.bytes > kLargestUnsharedArena || launches.size() > kMostBranchingLaunches;
  if (shares) arena = plan::layout_arena(lifetimes, kDeviceAlignment);
  for (std::size_t i = 0; i < places.size(); ++i) *places[i] = arena.offsets[i];
  arena_bytes = arena.bytes;
  order_launches(launches, shares);
}

}  // namespace weft::cuda
