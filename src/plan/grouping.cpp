#include "plan/grouping.h"

#include <iterator>
#include <set>
#include <utility>

namespace weft::plan {
namespace {

// A search for a path between two groups gives up, and assumes one, after this many edges.
constexpr int kLongestCycleSearch = 1024;

class Grouper {
 public:
  Grouper(const Graph& graph, const AccessMap& access, const FusionPolicy& policy)
      : graph_(graph), access_(access), policy_(policy), groups_(graph.nodes.size()), group_of_(graph.nodes.size()) {
    for (ValueId id = 0; id < graph.size(); ++id) {
      group_of_[id] = id;
      if (access.roles[id] != Role::Unneeded) groups_[id] = {id};
    }
  }

  std::vector<Group> run() && {
    if (policy_.fuse) fuse();
    std::erase_if(groups_, [](const Group& group) { return group.empty(); });
    return std::move(groups_);
  }

 private:
  void fuse() {
    // Latest first, so that where two products are added, the sum goes to the one that is computed last.
    for (ValueId id = graph_.size(); id-- > 0;) {
      if (access_.roles[id] == Role::Anchor && policy_.takes_epilogue && policy_.takes_epilogue(graph_, id))
        grow_epilogue(id);
    }
    for (ValueId id = 0; id < graph_.size(); ++id) {
      if (access_.roles[id] == Role::Anchor && groups_[id].size() > 1) absorb_operands(id);
    }
    visited_.resize(graph_.nodes.size());
    for (ValueId id = 0; id < graph_.size(); ++id) {
      if (!is_outside_epilogues(id)) continue;
      newest_ = id;
      for (const auto& [load, aligned] : access_.operands[id]) {
        if (aligned && is_outside_epilogues(load.value)) merge(group_of_[load.value], group_of_[id]);
      }
    }
  }

  // Whether a node is elementwise and in no anchor's epilogue. A group's id is its anchor, or else one of its nodes.
  bool is_outside_epilogues(ValueId id) const { return access_.roles[group_of_[id]] == Role::Elementwise; }

  std::optional<Step> step_within_limits(const Group& group) const {
    if (static_cast<int>(group.size()) > policy_.max_instructions) return std::nullopt;
    std::optional<Step> step = make_step(graph_, access_, group);
    if (step && (static_cast<int>(step->region.loads.size()) > policy_.max_loads ||
                 static_cast<int>(step->region.stores.size()) > policy_.max_stores)) {
      return std::nullopt;
    }
    return step;
  }

  void set_group(ValueId name, Group group) {
    for (const ValueId id : group) groups_[std::exchange(group_of_[id], name)].clear();
    groups_[name] = std::move(group);
  }

  // Takes the anchor's readers in order, and keeps the longest run of them from which a single value leaves.
  // That value is the last, so no path can leave the group and come back.
  void grow_epilogue(ValueId anchor) {
    Group group = {anchor};
    std::vector<std::size_t> closed_sizes;
    std::set<ValueId> waiting;
    while (!access_.is_output[group.back()] && std::ssize(group) < policy_.max_instructions) {
      const std::vector<ValueId>& readers = access_.readers[group.back()];
      if (std::ssize(readers) > policy_.max_instructions) break;
      waiting.insert(readers.begin(), readers.end());
      const ValueId next = waiting.extract(waiting.begin()).value();
      if (!is_outside_epilogues(next)) break;
      group.push_back(next);
      if (waiting.empty() && graph_[next].dtype() == graph_[anchor].dtype()) closed_sizes.push_back(group.size());
    }
    for (; !closed_sizes.empty(); closed_sizes.pop_back()) {
      group.resize(closed_sizes.back());
      if (step_within_limits(group)) return set_group(anchor, std::move(group));
    }
  }

  // Pulls in the elementwise work that only an epilogue needs, such as the mask in the gradient of ReLU.
  void absorb_operands(ValueId anchor) {
    std::vector<ValueId> unexplored(groups_[anchor].begin() + 1, groups_[anchor].end());
    while (!unexplored.empty()) {
      const ValueId member = unexplored.back();
      unexplored.pop_back();
      for (const auto& [load, aligned] : access_.operands[member]) {
        const std::vector<ValueId>& readers = access_.readers[load.value];
        const auto in_epilogue = [&](ValueId reader) { return reader != anchor && group_of_[reader] == anchor; };
        if (!aligned || !is_outside_epilogues(load.value) || access_.is_output[load.value] ||
            !std::all_of(readers.begin(), readers.end(), in_epilogue)) {
          continue;
        }
        Group group = groups_[anchor];
        group.insert(std::lower_bound(group.begin(), group.end(), load.value), load.value);
        if (!step_within_limits(group)) continue;
        set_group(anchor, std::move(group));
        unexplored.push_back(load.value);
      }
    }
  }

  void merge(ValueId a, ValueId b) {
    if (a == b || static_cast<int>(groups_[a].size() + groups_[b].size()) > policy_.max_instructions) return;
    if (depends_indirectly(b, a) || depends_indirectly(a, b)) return;
    Group both;
    std::merge(groups_[a].begin(), groups_[a].end(), groups_[b].begin(), groups_[b].end(), std::back_inserter(both));
    if (step_within_limits(both)) set_group(a, std::move(both));
  }

  // Whether a path leads from `source` to `reader` through a third group. It searches forward, since merging goes in
  // node order: from a group that ends past the newest node, only later ones are reached.
  bool depends_indirectly(ValueId reader, ValueId source) {
    ++search_count_;
    std::vector<ValueId> queue = {source};
    int budget = kLongestCycleSearch;
    for (std::size_t i = 0; i < queue.size(); ++i) {
      for (const ValueId id : groups_[queue[i]]) {
        for (const ValueId next : access_.readers[id]) {
          const ValueId group = group_of_[next];
          if (--budget < 0 || (group == reader && i > 0)) return true;
          if (group == reader || group == source || groups_[group].back() > newest_) continue;
          if (std::exchange(visited_[group], search_count_) != search_count_) queue.push_back(group);
        }
      }
    }
    return false;
  }

  const Graph& graph_;
  const AccessMap& access_;
  const FusionPolicy& policy_;
  std::vector<Group> groups_;
  std::vector<ValueId> group_of_;
  std::vector<int> visited_;
  int search_count_ = 0;
  ValueId newest_ = 0;
};

}  // namespace

std::vector<Group> group_nodes(const Graph& graph, const AccessMap& access, const FusionPolicy& policy) {
  return Grouper(graph, access, policy).run();
}

}  // namespace weft::plan
