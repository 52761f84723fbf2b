#include "distributed/partition.h"

#include <algorithm>

namespace weft::distributed {
namespace {

/// Constants and views are free inside a plan but cost a copy between two, so each partition makes its own.
bool is_rematerialized(const GraphNode& node) {
  return node.is(Prim::Constant) || node.is(Prim::Reshape) || node.is(Prim::Broadcast) || node.is(Prim::Transpose) ||
         node.is(Prim::Slice);
}

class Partitioner {
 public:
  Partitioner(const Graph& graph, std::span<const Cut> cuts) : graph_(graph), origins_(graph.nodes.size()) {
    for (const ValueId id : graph.inputs) origins_[id].known = true;
    for (const Cut& cut : cuts) origins_[cut.received].known = true;
  }

  void add_partition(const std::vector<ValueId>& results) {
    const std::vector<bool> needed = ancestors_of(results);
    std::vector<ValueId> local(graph_.nodes.size(), kNoValue);
    Partition partition;
    for (ValueId id = 0; id < graph_.size(); ++id) {
      if (!needed[id]) continue;
      if (origins_[id].known) {
        local[id] = partition.graph.add_input(graph_[id].type);
        partition.inputs.push_back(id);
        export_from_origin(id);
        continue;
      }
      local[id] = partition.graph.size();
      partition.graph.nodes.push_back(graph_[id]);
      for (ValueId& operand : partition.graph.nodes.back().inputs) operand = local[operand];
      if (!is_rematerialized(graph_[id])) origins_[id] = {true, partitions_.size(), local[id]};
    }
    for (const ValueId id : results) partition.graph.outputs.push_back(local[id]);
    partition.outputs = results;
    partitions_.push_back(std::move(partition));
  }

  std::vector<Partition> finish() && {
    std::vector<bool> read_later(graph_.nodes.size());
    std::for_each(partitions_.rbegin(), partitions_.rend(), [&](Partition& partition) {
      for (const ValueId id : partition.inputs) {
        if (!read_later[id]) partition.last_reads.push_back(id);
        read_later[id] = true;
      }
    });
    return std::move(partitions_);
  }

 private:
  struct Origin {
    bool known = false;
    std::size_t partition = 0;
    /// The value's id in that partition, until a later partition needs it and it becomes an output.
    ValueId unexported = kNoValue;
  };

  std::vector<bool> ancestors_of(const std::vector<ValueId>& results) const {
    std::vector<bool> needed(graph_.nodes.size());
    for (const ValueId id : results) needed[id] = true;
    for (ValueId id = graph_.size(); id-- > 0;) {
      if (!needed[id] || origins_[id].known) continue;
      for (const ValueId operand : graph_[id].inputs) needed[operand] = true;
    }
    return needed;
  }

  void export_from_origin(ValueId id) {
    Origin& origin = origins_[id];
    if (origin.unexported == kNoValue) return;
    partitions_[origin.partition].graph.outputs.push_back(std::exchange(origin.unexported, kNoValue));
    partitions_[origin.partition].outputs.push_back(id);
  }

  const Graph& graph_;
  std::vector<Origin> origins_;
  std::vector<Partition> partitions_;
};

}  // namespace

std::vector<Partition> partition_graph(const Graph& graph, std::span<const Cut> cuts) {
  Partitioner partitioner(graph, cuts);
  for (const Cut& cut : cuts) partitioner.add_partition({cut.sent});
  partitioner.add_partition(graph.outputs);
  return std::move(partitioner).finish();
}

}  // namespace weft::distributed
