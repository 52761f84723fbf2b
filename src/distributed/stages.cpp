#include "distributed/stages.h"

#include <algorithm>

namespace weft::distributed {
namespace {

/// These cost nothing inside a plan and a copy between two, so each stage that needs one has its own.
bool is_repeated(const GraphNode& node) {
  return node.is(Prim::Constant) || node.is(Prim::Reshape) || node.is(Prim::Broadcast) || node.is(Prim::Transpose) ||
         node.is(Prim::Slice);
}

class Splitter {
 public:
  Splitter(const Graph& graph, std::span<const Cut> cuts) : graph_(graph), origins_(graph.nodes.size()) {
    for (const ValueId id : graph.inputs) origins_[id].known = true;
    for (const Cut& cut : cuts) origins_[cut.received].known = true;
  }

  void add_stage(const std::vector<ValueId>& results) {
    const std::vector<bool> needed = ancestors_of(results);
    std::vector<ValueId> local(graph_.nodes.size(), kNoValue);
    Stage stage;
    for (ValueId id = 0; id < graph_.size(); ++id) {
      if (!needed[id]) continue;
      if (origins_[id].known) {
        local[id] = stage.graph.add_input(graph_[id].type);
        stage.inputs.push_back(id);
        export_from_origin(id);
        continue;
      }
      local[id] = stage.graph.size();
      stage.graph.nodes.push_back(graph_[id]);
      for (ValueId& operand : stage.graph.nodes.back().inputs) operand = local[operand];
      if (!is_repeated(graph_[id])) origins_[id] = {true, stages_.size(), local[id]};
    }
    for (const ValueId id : results) stage.graph.outputs.push_back(local[id]);
    stage.outputs = results;
    stages_.push_back(std::move(stage));
  }

  std::vector<Stage> finish() && {
    std::vector<bool> read_later(graph_.nodes.size());
    std::for_each(stages_.rbegin(), stages_.rend(), [&](Stage& stage) {
      for (const ValueId id : stage.inputs) {
        if (!read_later[id]) stage.last_reads.push_back(id);
        read_later[id] = true;
      }
    });
    return std::move(stages_);
  }

 private:
  struct Origin {
    bool known = false;
    std::size_t stage = 0;
    /// Its place in that stage, for as long as it is not one of the outputs there.
    ValueId hidden = kNoValue;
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
    if (origin.hidden == kNoValue) return;
    stages_[origin.stage].graph.outputs.push_back(std::exchange(origin.hidden, kNoValue));
    stages_[origin.stage].outputs.push_back(id);
  }

  const Graph& graph_;
  std::vector<Origin> origins_;
  std::vector<Stage> stages_;
};

}  // namespace

std::vector<Stage> split_into_stages(const Graph& graph, std::span<const Cut> cuts) {
  Splitter splitter(graph, cuts);
  for (const Cut& cut : cuts) splitter.add_stage({cut.sent});
  splitter.add_stage(graph.outputs);
  return std::move(splitter).finish();
}

}  // namespace weft::distributed
