// Rules for the work that only a training step has.
#include "plan/rewriter.h"

namespace weft::plan {
namespace {

// The gradient of a max pool only reaches the maxima, so the mask of the ReLU before it can be taken from the pool's
// result, which is smaller and has been computed already.
Replacement mask_before_pool_gradient(Rewriter& graph, const GraphNode& node) {
  const GraphNode& mask = graph[node.inputs[0]];
  const GraphNode* spread = graph.sole_use_of(node.inputs[1], Prim::PoolGrad);
  if (spread == nullptr || spread->as<PoolAttrs>().op != PoolOp::Max || spread->type != node.type ||
      !mask.is(CompareOp::Greater) || mask.inputs[0] != spread->inputs[1] || !graph.scalar(mask.inputs[1]) ||
      graph.scalar(node.inputs[2]) != 0.0f) {
    return std::nullopt;
  }
  const ValueId dy = spread->inputs[0], x = spread->inputs[1];
  const ValueId pooled = graph.emit({Prim::Pool, graph[dy].type, spread->attrs}, {x});
  const ValueId passes =
      graph.emit({Prim::Compare, {graph.shape(dy), DType::Bool}, mask.attrs}, {pooled, mask.inputs[1]});
  return graph.emit(*spread, {graph.emit({Prim::Select, graph[dy].type}, {passes, dy, node.inputs[2]}), x});
}

// A pool's gradient only moves amounts between the pixels of a channel, so a bias can add them up before that.
Replacement sum_before_pool_gradient(Rewriter& graph, const GraphNode& node) {
  const GraphNode& spread = graph[node.inputs[0]];
  if (!node.is(ReduceOp::Sum) || !spread.is(Prim::PoolGrad)) return std::nullopt;
  const Window& window = spread.as<PoolAttrs>().window;
  const Shape& pooled = graph.shape(spread.inputs[0]);
  for (int axis = 0; axis < pooled.rank() - 2; ++axis) {
    const std::int64_t last_start = (pooled[axis + 1] - 1) * window.stride[axis] - window.pad[axis];
    const bool all_touch_input =
        window.dilation[axis] == 1 && window.pad[axis] < window.size[axis] && last_start < spread.shape()[axis + 1];
    if (!all_touch_input || !node.as<ReduceAttrs>().axes.contains(axis + 1)) return std::nullopt;
  }
  return graph.emit(node, {spread.inputs[0]});
}

constexpr Rule kTrainingRules[] = {
    {"mask_before_pool_gradient", Prim::Select, mask_before_pool_gradient},
    {"sum_before_pool_gradient", Prim::Reduce, sum_before_pool_gradient},
};

}  // namespace

std::span<const Rule> training_rules() { return kTrainingRules; }

}  // namespace weft::plan
