#pragma once

#include <cstdint>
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
  ValueId add_input(TensorType type);
  ValueId add_constant(TensorType type, BufferPtr value);

  /// For each value, how many operands and outputs name it.
  std::vector<int> use_counts() const;
  /// The arithmetic that the plain algorithm for a node does, with a multiply-add counted as two.
  double flops(ValueId id) const;
};

}  // namespace weft
