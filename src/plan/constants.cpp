#include "plan/constants.h"

#include "core/deferred_buffer.h"

namespace weft::plan {
namespace {

constexpr std::size_t kAlwaysFoldedBytes = std::size_t{1} << 20;

std::vector<bool> find_foldable(const Graph& graph) {
  std::vector<bool> foldable(graph.nodes.size());
  for (ValueId id = 0; id < graph.size(); ++id) {
    const GraphNode& node = graph[id];
    std::size_t operand_bytes = 0;
    foldable[id] = !node.is(Prim::Input);
    for (const ValueId input : node.inputs) {
      foldable[id] = foldable[id] && foldable[input];
      operand_bytes += graph[input].type.bytes();
    }
    if (!node.is_leaf() && node.type.bytes() > std::max(kAlwaysFoldedBytes, 16 * operand_bytes)) foldable[id] = false;
  }
  return foldable;
}

/// Takes from `foldable` the nodes that are as large as a deferred constant that they come from. Those are deferred in
/// turn, unless that would repeat too many steps at each read.
std::vector<int> find_deferred_costs(const Graph& graph, std::vector<bool>& foldable) {
  constexpr int kMostDeferredSteps = 8;
  std::vector<int> costs(graph.nodes.size());
  for (ValueId id = 0; id < graph.size(); ++id) {
    const GraphNode& node = graph[id];
    if (node.is(Prim::Constant)) costs[id] = deferred_cost(*node.constant);
    for (const ValueId input : node.inputs) {
      if (foldable[id] && costs[input] > 0 && graph[input].type.bytes() == node.type.bytes())
        costs[id] += costs[input] + 1;
    }
    if (costs[id] > kMostDeferredSteps) costs[id] = 0;
  }
  // What is computed now needs its operands now.
  for (ValueId id = graph.size(); id-- > 0;) {
    if (graph[id].is_leaf() || !foldable[id]) continue;
    if (costs[id] > 0) {
      foldable[id] = false;
    } else {
      for (const ValueId input : graph[id].inputs) costs[input] = 0;
    }
  }
  return costs;
}

/// All operands of the node are constants.
void defer_node(Graph& graph, ValueId id, int cost, const Backend& host) {
  Graph work;
  std::vector<ValueId> inputs;
  std::vector<BufferPtr> sources;
  for (const ValueId input : graph[id].inputs) {
    inputs.push_back(work.add_input(graph[input].type));
    sources.push_back(graph[input].constant);
  }
  work.outputs = {work.add(graph[id], std::move(inputs))};
  const auto make = [work = std::move(work), sources = std::move(sources), &host] {
    std::vector<BufferPtr> operands;
    for (const BufferPtr& source : sources) operands.push_back(transient_bytes(source));
    BufferPtr value;
    host.compile(work, {.optimize = false})->run(operands, {&value, 1}, {});
    return value;
  };
  graph[id] = {{Prim::Constant, graph[id].type}, {}, defer_buffer(graph[id].type.bytes(), make, cost)};
}

void fold_now(Graph& graph, const std::vector<bool>& foldable, const Backend& host, const PlanOptions& options) {
  std::vector<bool> wanted(graph.nodes.size());
  for (const ValueId output : graph.outputs) wanted[output] = true;
  for (ValueId id = 0; id < graph.size(); ++id) {
    for (const ValueId input : graph[id].inputs) wanted[input] = wanted[input] || !foldable[id];
  }

  // The constants are this plan's inputs, so that it does not pack or copy them for its one run.
  Graph work;
  std::vector<BufferPtr> operands;
  std::vector<ValueId> folded;
  std::vector<ValueId> renamed(graph.nodes.size(), kNoValue);
  for (ValueId id = 0; id < graph.size(); ++id) {
    if (!foldable[id] || graph[id].is_leaf()) continue;
    std::vector<ValueId> inputs;
    for (const ValueId input : graph[id].inputs) {
      if (renamed[input] == kNoValue) {
        renamed[input] = work.add_input(graph[input].type);
        operands.push_back(transient_bytes(graph[input].constant));
      }
      inputs.push_back(renamed[input]);
    }
    renamed[id] = work.add(graph[id], std::move(inputs));
    if (!wanted[id]) continue;
    work.outputs.push_back(renamed[id]);
    folded.push_back(id);
  }
  if (folded.empty()) return;

  std::vector<BufferPtr> values(folded.size());
  host.compile(std::move(work), {.optimize = false, .threads = options.threads})->run(operands, values, {});
  for (std::size_t i = 0; i < folded.size(); ++i) {
    graph[folded[i]] = {{Prim::Constant, graph[folded[i]].type}, {}, std::move(values[i])};
  }
}

}  // namespace

void remove_dead_nodes(Graph& graph) {
  std::vector<bool> live(graph.nodes.size());
  for (const ValueId input : graph.inputs) live[input] = true;
  for (const ValueId output : graph.outputs) live[output] = true;
  for (ValueId id = graph.size(); id-- > 0;) {
    if (!live[id]) continue;
    for (const ValueId input : graph[id].inputs) live[input] = true;
  }
  std::vector<ValueId> renamed(graph.nodes.size());
  ValueId kept = 0;
  for (ValueId id = 0; id < graph.size(); ++id) {
    if (!live[id]) continue;
    for (ValueId& input : graph[id].inputs) input = renamed[input];
    if (kept != id) graph[kept] = std::move(graph[id]);
    renamed[id] = kept++;
  }
  graph.nodes.erase(graph.nodes.begin() + kept, graph.nodes.end());
  for (ValueId& input : graph.inputs) input = renamed[input];
  for (ValueId& output : graph.outputs) output = renamed[output];
}

void fold_constants(Graph& graph, const Backend& host, const PlanOptions& options) {
  std::vector<bool> foldable = find_foldable(graph);
  const std::vector<int> costs = find_deferred_costs(graph, foldable);
  fold_now(graph, foldable, host, options);
  for (ValueId id = 0; id < graph.size(); ++id) {
    if (costs[id] > 0 && !graph[id].is_leaf()) defer_node(graph, id, costs[id], host);
  }
  remove_dead_nodes(graph);
}

}  // namespace weft::plan
