#include "plan/schedule.h"

#include <queue>

#include "plan/grouping.h"
#include "weft/error.h"

namespace weft::plan {
namespace {

// Of the steps that are ready, the one that ends earliest in the graph goes first. That keeps the graph's depth-first
// order, in which values die soon after they are made.
std::vector<Step> in_dependency_order(std::vector<Step> steps, ValueId value_count) {
  std::vector<int> producer(value_count, -1);
  for (std::size_t i = 0; i < steps.size(); ++i) {
    for (const Store& store : steps[i].region.stores) producer[store.value] = static_cast<int>(i);
  }
  std::vector<std::vector<int>> dependents(steps.size());
  std::vector<int> missing(steps.size());
  using Ready = std::pair<ValueId, int>;
  std::priority_queue<Ready, std::vector<Ready>, std::greater<>> ready;
  const auto release = [&](int step) { ready.emplace(steps[step].region.stores.back().value, step); };
  for (int i = 0; i < static_cast<int>(steps.size()); ++i) {
    for (const ValueId input : steps[i].inputs) {
      if (producer[input] < 0) continue;
      dependents[producer[input]].push_back(i);
      ++missing[i];
    }
    if (missing[i] == 0) release(i);
  }
  std::vector<Step> ordered;
  ordered.reserve(steps.size());
  while (!ready.empty()) {
    const int next = ready.top().second;
    ready.pop();
    ordered.push_back(std::move(steps[next]));
    for (const int dependent : dependents[next]) {
      if (--missing[dependent] == 0) release(dependent);
    }
  }
  if (ordered.size() != steps.size()) throw Error("internal error: fused kernels depend on each other in a cycle");
  return ordered;
}

}  // namespace

Schedule make_schedule(Graph graph, const FusionPolicy& policy) {
  AccessMap access(graph, policy);
  std::vector<Step> steps;
  for (const Group& group : group_nodes(graph, access, policy))
    steps.push_back(make_step(graph, access, group).value());
  if (policy.fuse) steps = in_dependency_order(std::move(steps), graph.size());
  return {std::move(graph), std::move(steps), std::move(access.storage)};
}

}  // namespace weft::plan
