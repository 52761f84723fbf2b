// How the nodes of a graph reach stored memory, once reshapes, slices, transposes and broadcasts are seen through.
#pragma once

#include <optional>
#include <vector>

#include "plan/schedule.h"

namespace weft::plan {

/// One operand of a node.
struct Access {
  /// The strides are for the shape of the node that reads, or are an anchor's `Step::views`.
  Load load;
  /// Whether element i of the reader takes element i of the value, so that the two can share a loop.
  bool aligned = false;
};

enum class Role : std::uint8_t {
  Unneeded,  ///< A leaf, a Reshape, a view that all its readers see through, or dead code.
  Anchor,
  Elementwise,
  Copy,  ///< A view that has to be stored.
};

struct AccessMap {
  AccessMap(const Graph& graph, const FusionPolicy& policy);

  std::vector<ValueId> storage;
  std::vector<Role> roles;
  std::vector<std::vector<Access>> operands;
  /// For each value, the nodes that read its memory, once per operand and in order.
  std::vector<std::vector<ValueId>> readers;
  std::vector<bool> is_output;
};

/// How a Transpose, Slice or Broadcast reads memory, given how its input does.
Load apply_view(const GraphNode& node, Load load);
/// The strides that walk the same elements in the same order under another shape, if there are any.
std::optional<Ints> restride(const Shape& shape, const Ints& strides, const Shape& target);

}  // namespace weft::plan
