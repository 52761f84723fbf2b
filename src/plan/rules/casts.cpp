// Rules that keep values in a native dtype where they provably fit, such as the positions that a graph asks for as
// int64.
#include "core/numbers.h"
#include "plan/rewriter.h"

namespace weft::plan {
namespace {

bool only_widens(const Rewriter& graph, const GraphNode& node) {
  return node.is(Prim::Cast) && is_widening(graph[node.inputs[0]].dtype(), node.dtype());
}

Replacement merge_casts(Rewriter& graph, const GraphNode& node) {
  const GraphNode& inner = graph[node.inputs[0]];
  if (!only_widens(graph, inner)) return std::nullopt;
  return graph[inner.inputs[0]].dtype() == node.dtype() ? inner.inputs[0] : graph.emit(node, inner.inputs);
}

Replacement sink_widening(Rewriter& graph, const GraphNode& node) {
  const GraphNode& widened = graph[node.inputs[0]];
  if (!is_extended(node.dtype()) || !only_widens(graph, widened) || graph.is_constant(node.inputs[0])) {
    return std::nullopt;
  }
  GraphNode moved = node;
  moved.inputs[0] = widened.inputs[0];
  moved.type.dtype = graph[moved.inputs[0]].dtype();
  return graph.emit({Prim::Cast, node.type}, {graph.emit(moved, moved.inputs)});
}

constexpr Rule kCastRules[] = {
    {"merge_casts", Prim::Cast, merge_casts, true},          {"sink_widening", Prim::Reshape, sink_widening, true},
    {"sink_widening", Prim::Transpose, sink_widening, true}, {"sink_widening", Prim::Broadcast, sink_widening, true},
    {"sink_widening", Prim::Slice, sink_widening, true},     {"sink_widening", Prim::Gather, sink_widening, true},
};

}  // namespace

std::span<const Rule> cast_rules() { return kCastRules; }

}  // namespace weft::plan
