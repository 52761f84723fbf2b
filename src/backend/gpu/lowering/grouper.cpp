#include "backend/gpu/lowering/grouper.h"

#include <queue>
#include <set>

#include "weft/error.h"

namespace weft::gpu {

Grouper::Grouper(Lowering& lowering) : lowering_(lowering), links_(lowering), marks_(lowering.units.size()) {
  for (int unit = 0; unit < static_cast<int>(lowering.units.size()); ++unit) {
    group_of_.push_back(unit);
    members_.push_back({unit});
  }
}

const Task* Grouper::free_task(int unit) const {
  const Unit& found = lowering_.units[unit];
  return found.kind == Unit::Single && !found.tasks.empty() ? found.tasks.data() : nullptr;
}

// Every member descends from the seed, so a path that leaves the group and comes back passes a descendant that is no
// member. Units before `horizon` cannot be descendants.
bool Grouper::waits_for_descendant(int unit, int horizon) {
  std::vector<int> stack = {unit};
  while (true) {
    const int top = stack.back();
    const std::size_t height = stack.size();
    bool descends = false;
    for (const int member : members_[top]) {
      for (const int producer : links_.producers[member]) {
        const int group = group_of_[producer];
        if (group == top || producer < horizon) continue;
        descends |= marks_[group] == Mark::Descendant || (marks_[group] == Mark::Member && top != unit);
        if (marks_[group] == Mark::Unknown) stack.push_back(group);
      }
    }
    if (!descends && stack.size() > height) continue;
    if (top == unit) return descends;
    marks_[top] = descends ? Mark::Descendant : Mark::Independent;
    marked_.push_back(top);
    stack.resize(height - 1);
  }
}

std::vector<int> Grouper::grow(int seed, const std::function<bool(const Task&)>& take) {
  int horizon = seed;
  for (int before = -1; before != horizon;) {
    before = horizon;
    for (const int group : groups_) {
      if (members_[group].back() >= horizon) horizon = std::min(horizon, group);
    }
  }
  std::vector<int> members;
  std::set<int> waiting = {seed};
  while (!waiting.empty()) {
    const int unit = waiting.extract(waiting.begin()).value();
    const Task* task = free_task(unit);
    if (task == nullptr || marks_[unit] != Mark::Unknown) continue;
    const bool joins = (unit == seed || !waits_for_descendant(unit, horizon)) && take(*task);
    marks_[unit] = joins ? Mark::Member : Mark::Descendant;
    marked_.push_back(unit);
    if (!joins) continue;
    members.push_back(unit);
    waiting.insert(links_.consumers[unit].begin(), links_.consumers[unit].end());
  }
  for (const int unit : marked_) marks_[unit] = Mark::Unknown;
  marked_.clear();
  return members;
}

bool Grouper::fits(const std::vector<int>& members) const {
  if (lowering_.device.most_buffers == SIZE_MAX) return true;
  const auto are_members = [&](const std::vector<int>& units) {
    return !units.empty() && std::includes(members.begin(), members.end(), units.begin(), units.end());
  };
  std::set<ValueId> bound;
  for (const int member : members) {
    const Task& task = lowering_.units[member].tasks[0];
    std::vector<ValueId> values = task.inputs();
    for (const Write& write : task.writes) values.push_back(write.value);
    for (const ValueId value : values) {
      const bool stays_inside =
          !lowering_.is_output[value] && are_members(links_.writers[value]) && are_members(links_.readers[value]);
      if (!stays_inside && lowering_.takes_binding(value)) bound.insert(value);
    }
  }
  return bound.size() <= lowering_.device.most_buffers;
}

void Grouper::merge(const std::vector<int>& members, Unit unit) {
  for (const int member : members) {
    unit.tasks.push_back(std::move(lowering_.units[member].tasks[0]));
    lowering_.units[member].tasks.clear();
    group_of_[member] = members[0];
  }
  lowering_.units[members[0]] = std::move(unit);
  members_[members[0]] = members;
  groups_.push_back(members[0]);
}

void Grouper::finish() {
  std::vector<Unit>& units = lowering_.units;
  std::erase_if(units, [](const Unit& unit) { return unit.tasks.empty(); });
  const Links links(lowering_);
  std::priority_queue<int, std::vector<int>, std::greater<>> ready;
  std::vector<std::size_t> missing;
  for (const std::vector<int>& producers : links.producers) {
    if (producers.empty()) ready.push(static_cast<int>(missing.size()));
    missing.push_back(producers.size());
  }
  std::vector<Unit> ordered;
  while (!ready.empty()) {
    const int next = ready.top();
    ready.pop();
    ordered.push_back(std::move(units[next]));
    for (const int consumer : links.consumers[next]) {
      if (--missing[consumer] == 0) ready.push(consumer);
    }
  }
  if (ordered.size() != units.size()) throw Error("internal error: GPU kernels depend on each other in a cycle");
  units = std::move(ordered);
}

}  // namespace weft::gpu
