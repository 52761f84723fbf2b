#include "plan/loops.h"

#include <algorithm>
#include <unordered_map>

#include "plan/constants.h"

namespace weft::plan {
namespace {

/// For each iteration, by its index in the sequences: the value in the outer graph of each value of the body.
using UnrolledIterations = std::vector<std::vector<ValueId>>;

ValueId row_of_sequence(Graph& graph, ValueId sequence, std::int64_t index) {
  const TensorType type = graph[sequence].type;
  SliceAttrs row{Ints::filled(type.shape.size(), 0), Ints::filled(type.shape.size(), 1)};
  row.begin[0] = index;
  const ValueId slice = graph.add({Prim::Slice, {type.shape.with(0, 1), type.dtype}, row}, {sequence});
  return graph.add({Prim::Reshape, {type.shape.drop_first(1), type.dtype}}, {slice});
}

UnrolledIterations unroll(Graph& graph, const GraphNode& node) {
  const LoopAttrs& loop = node.as<LoopAttrs>();
  const Graph& body = *loop.body;
  UnrolledIterations steps(loop.steps, std::vector<ValueId>(body.nodes.size()));
  std::vector<ValueId> operands = node.inputs;
  for (std::int64_t iteration = 0; iteration < loop.steps; ++iteration) {
    const std::int64_t index = loop.reverse ? loop.steps - 1 - iteration : iteration;
    std::vector<ValueId>& values = steps[index];
    for (int i = 0; i < std::ssize(operands); ++i) {
      const bool is_sequence = i >= loop.states && i < loop.states + loop.sequences;
      values[body.inputs[i]] = is_sequence ? row_of_sequence(graph, operands[i], index) : operands[i];
    }
    for (ValueId id = 0; id < body.size(); ++id) {
      if (body[id].is_leaf()) continue;
      values[id] = graph.add(body[id]);
      for (ValueId& input : graph.nodes.back().inputs) input = values[input];
    }
    for (int i = 0; i < loop.states; ++i) operands[i] = values[body.outputs[i]];
  }
  return steps;
}

}  // namespace

void unroll_loops(Graph& graph) {
  const auto is_loop = [](const GraphNode& node) { return node.is(Prim::Loop); };
  // Each round uncovers the loops inside those of the one before.
  while (std::any_of(graph.nodes.begin(), graph.nodes.end(), is_loop)) {
    std::unordered_map<ValueId, UnrolledIterations> loops;
    graph.rebuild([&](GraphNode node, ValueId) {
      if (node.is(Prim::Loop)) {
        UnrolledIterations steps = unroll(graph, node);
        const ValueId id = graph.add(std::move(node));
        loops[id] = std::move(steps);
        return id;
      }
      if (!node.is(Prim::LoopResult)) return graph.add(std::move(node));
      const auto [value, stacked] = node.as<LoopResultAttrs>();
      const UnrolledIterations& steps = loops.at(node.inputs[0]);
      if (!stacked) return (graph[node.inputs[0]].as<LoopAttrs>().reverse ? steps.front() : steps.back())[value];
      std::vector<ValueId> rows;
      for (const std::vector<ValueId>& step : steps) {
        rows.push_back(graph.add({Prim::Reshape, {node.shape().with(0, 1), node.dtype()}}, {step[value]}));
      }
      return graph.add({Prim::Concat, node.type, AxisAttrs{0}}, std::move(rows));
    });
    remove_dead_nodes(graph);
  }
}

}  // namespace weft::plan
