#include "engine/checks.h"

#include <algorithm>

#include "engine/backends.h"
#include "engine/thread_state.h"

namespace weft {
namespace {

bool is_check(const GraphNode& node) { return node.is(Prim::Host) && node.as<HostAttrs>().kernel->is_check; }

}  // namespace

EarlyChecks::EarlyChecks(Graph& graph) {
  if (std::none_of(graph.nodes.begin(), graph.nodes.end(), is_check)) return;
  std::vector<bool> is_cheap(graph.nodes.size());
  std::vector<ValueId> checks;
  for (ValueId id = 0; id < graph.size(); ++id) {
    const GraphNode& node = graph[id];
    const bool light = node.is_leaf() || node.is_elementwise() || node.is(Prim::Iota) || node.is(PrimKind::Reshape) ||
                       node.is(PrimKind::View) || node.is(PrimKind::Copy) || is_check(node);
    is_cheap[id] = light && std::all_of(node.inputs.begin(), node.inputs.end(), [&](ValueId x) { return is_cheap[x]; });
    if (is_cheap[id] && is_check(node)) checks.push_back(id);
  }
  if (checks.empty()) return;
  plan = host_backend().compile(graph.cone_of(checks, inputs), {.optimize = false});
  outputs = checks.size();
  for (const ValueId id : checks) graph[id] = {{Prim::Reshape, graph[id].type}, {graph[id].inputs[0]}};
}

void EarlyChecks::run(const std::function<BufferPtr(std::size_t)>& input) const {
  if (plan == nullptr) return;
  std::vector<BufferPtr> checked;
  checked.reserve(inputs.size());
  for (const std::size_t position : inputs) checked.push_back(input(position));
  std::vector<BufferPtr> unused(outputs);
  plan->run(checked, unused, thread_state.run);
}

}  // namespace weft
