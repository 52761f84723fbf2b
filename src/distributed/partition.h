// Cuts a graph where it hands values to other ranks, so that each piece can be a plan of its own.
#pragma once

#include <span>
#include <vector>

#include "core/graph.h"

namespace weft::distributed {

struct Partition {
  Graph graph;
  /// For each input and output of `graph`, the value of the whole graph that it stands for.
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
  /// The values that no later partition reads.
  std::vector<ValueId> last_reads;
};

/// A value of a graph that goes to the other ranks, and the input by which the answer comes back.
struct Cut {
  ValueId sent;
  ValueId received;
};

/// Partition i computes what is still missing of `cuts[i].sent`, which is its first output. One more partition gives
/// the outputs of the whole graph.
std::vector<Partition> partition_graph(const Graph& graph, std::span<const Cut> cuts);

}  // namespace weft::distributed
