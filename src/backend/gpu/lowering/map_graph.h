#pragma once

#include "core/graph.h"

namespace weft::gpu {

/// Copies `source` into `graph`. `replace(node, id)` sees each node that is no leaf, with its inputs already in
/// `graph`, and its place in `source`. It returns the value that it has added to replace the node, or `kNoValue` to
/// have the node copied.
template <class F>
void map_graph(const Graph& source, Graph& graph, F replace) {
  std::vector<ValueId> renamed;
  for (GraphNode node : source.nodes) {
    for (ValueId& input : node.inputs) input = renamed[input];
    ValueId id = node.is_leaf() ? kNoValue : replace(node, static_cast<ValueId>(renamed.size()));
    if (id == kNoValue) {
      id = graph.size();
      graph.nodes.push_back(std::move(node));
    }
    renamed.push_back(id);
  }
  for (const ValueId input : source.inputs) graph.inputs.push_back(renamed[input]);
  for (const ValueId output : source.outputs) graph.outputs.push_back(renamed[output]);
}

}  // namespace weft::gpu
