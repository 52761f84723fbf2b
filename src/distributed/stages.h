// Cuts a graph where it hands values to other ranks, so that each piece can be a plan of its own.
#pragma once

#include <span>
#include <vector>

#include "core/graph.h"

namespace weft::distributed {

struct Stage {
  Graph graph;
  /// For each input and output of `graph`, the value of the whole graph that it stands for.
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
  /// The values that no later stage reads.
  std::vector<ValueId> last_reads;
};

/// A value of a graph that goes to the other ranks, and the input by which the answer comes back.
struct Cut {
  ValueId sent;
  ValueId received;
};

/// Stage i computes what is still missing of `cuts[i].sent`, which is its first output. One more stage gives the
/// outputs of the whole graph.
std::vector<Stage> split_into_stages(const Graph& graph, std::span<const Cut> cuts);

}  // namespace weft::distributed
