// The rule that recognises a rotary embedding.
#include "plan/rewriter.h"

namespace weft::plan {
namespace {

bool is_half_of(const Rewriter& graph, ValueId id, ValueId x, int half) {
  const GraphNode& node = graph[id];
  const Shape& whole = graph.shape(x);
  if (!node.is(Prim::Slice) || node.inputs[0] != x || node.shape() != whole.with(-1, whole.back() / 2)) return false;
  SliceAttrs wanted{Ints::filled(whole.size(), 0), Ints::filled(whole.size(), 1)};
  wanted.begin.back() = half * whole.back() / 2;
  return node.as<SliceAttrs>() == wanted;
}

// x, if the value is concat(-second half of x, first half of x), or kNoValue.
ValueId rotate_half_operand(const Rewriter& graph, ValueId id) {
  const GraphNode& node = graph[id];
  if (!node.is(Prim::Concat) || node.inputs.size() != 2 || !graph[node.inputs[0]].is(UnaryOp::Neg) ||
      !graph[node.inputs[1]].is(Prim::Slice)) {
    return kNoValue;
  }
  const ValueId x = graph[node.inputs[1]].inputs[0];
  const bool matches = graph[x].type == node.type && is_half_of(graph, node.inputs[1], x, 0) &&
                       is_half_of(graph, graph[node.inputs[0]].inputs[0], x, 1);
  return matches ? x : kNoValue;
}

Replacement rotate_from_pieces(Rewriter& graph, const GraphNode& node) {
  if (!graph.options().backend.composites.has(Prim::Rotate) || !node.is(BinaryOp::Add) ||
      node.dtype() != DType::Float32)
    return std::nullopt;
  for (const auto& [straight, crossed] : both_operand_orders(node)) {
    if (!graph[straight].is(BinaryOp::Mul) || !graph[crossed].is(BinaryOp::Mul)) break;
    for (const auto& [turned, sin] : both_operand_orders(graph[crossed])) {
      const ValueId x = rotate_half_operand(graph, turned);
      if (x == kNoValue || graph.shape(x) != node.shape()) continue;
      const auto has_whole_rows = [&](ValueId id) {
        return !graph.shape(id).empty() && graph.shape(id).back() == node.shape().back();
      };
      for (const auto& [same, cos] : both_operand_orders(graph[straight])) {
        if (same == x && has_whole_rows(cos) && has_whole_rows(sin))
          return graph.emit({Prim::Rotate, node.type}, {x, cos, sin});
      }
    }
  }
  return std::nullopt;
}

constexpr Rule kRotationRules[] = {{"rotate_from_pieces", Prim::Binary, rotate_from_pieces}};

}  // namespace

std::span<const Rule> rotation_rules() { return kRotationRules; }

}  // namespace weft::plan
