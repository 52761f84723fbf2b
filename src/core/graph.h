#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "core/buffer.h"
#include "core/primitive.h"

namespace weft {

/// A position in `Graph::nodes`, and so the value that the node there computes.
using ValueId = std::int32_t;
inline constexpr ValueId kNoValue = -1;

struct GraphNode : Operation {
  std::vector<ValueId> inputs = {};
  BufferPtr constant = {};  ///< The value of a Constant.
};

/// A closed computation: what a back end is given. Every node stands after its inputs.
struct Graph {
  std::vector<GraphNode> nodes;
  /// The Input nodes, in the order in which a run is given them. Some may be unused.
  std::vector<ValueId> inputs;
  /// May name a value twice, and may name a leaf.
  std::vector<ValueId> outputs;

  const GraphNode& operator[](ValueId id) const { return nodes[static_cast<std::size_t>(id)]; }
  GraphNode& operator[](ValueId id) { return nodes[static_cast<std::size_t>(id)]; }
  ValueId size() const { return static_cast<ValueId>(nodes.size()); }

  ValueId add(Operation op, std::vector<ValueId> operands);
  ValueId add(GraphNode node);
  ValueId add_input(TensorType type);
  ValueId add_constant(TensorType type, BufferPtr value);

  /// Makes an input a constant. An unused Input takes its place, so that the graph is still run with the same list.
  void freeze_input(std::size_t position, BufferPtr value);

  /// Builds the graph anew. `replace(node, id)` is given each node, whose inputs are already renamed, with its old id.
  /// It adds what is to stand for the node, and returns that value.
  template <class Replace>
  void rebuild(const Replace& replace) {
    std::vector<GraphNode> old = std::exchange(nodes, {});
    nodes.reserve(old.size());
    std::vector<ValueId> renamed(old.size());
    for (std::size_t id = 0; id < old.size(); ++id) {
      for (ValueId& input : old[id].inputs) input = renamed[input];
      renamed[id] = replace(std::move(old[id]), static_cast<ValueId>(id));
    }
    for (ValueId& input : inputs) input = renamed[input];
    for (ValueId& output : outputs) output = renamed[output];
  }

  /// The graph that computes these values. Its inputs are those that it needs, whose positions among `inputs` are
  /// appended to `positions`.
  Graph cone_of(const std::vector<ValueId>& values, std::vector<std::size_t>& positions) const;
  /// About how much memory the nodes take.
  std::size_t bytes() const { return nodes.capacity() * (sizeof(GraphNode) + 32); }

  /// Whether the node gives or reads a value of an extended dtype.
  bool touches_extended(ValueId id) const;
  /// For each value, how many operands and outputs name it.
  std::vector<int> use_counts() const;
  /// The arithmetic that the plain algorithm for a node does, with a multiply-add counted as two.
  double flops(ValueId id) const;
};

}  // namespace weft
