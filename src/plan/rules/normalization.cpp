// Rules that recognise layer and RMS normalisation from their pieces.
#include "plan/rewriter.h"

namespace weft::plan {
namespace {

// The operand of a mean over the last axis, or kNoValue.
ValueId averaged_by(const Rewriter& graph, ValueId mean) {
  const GraphNode& node = graph[mean];
  const bool matches = node.is(ReduceOp::Mean) && node.as<ReduceAttrs>().axes == Ints{node.shape().rank() - 1};
  return matches ? node.inputs[0] : kNoValue;
}

// x, if the node is `x op mean(x)`, or kNoValue.
ValueId centred_by(const Rewriter& graph, const GraphNode& node, BinaryOp op) {
  return node.is(op) && averaged_by(graph, node.inputs[1]) == node.inputs[0] ? node.inputs[0] : kNoValue;
}

struct Variance {
  ValueId x;
  float epsilon;
};

// Matches root(variance(x) + epsilon).
std::optional<Variance> variance_under(const Rewriter& graph, ValueId id, UnaryOp root) {
  if (!graph[id].is(root) || !graph[graph[id].inputs[0]].is(BinaryOp::Add)) return std::nullopt;
  for (const auto& [variance, term] : both_operand_orders(graph[graph[id].inputs[0]])) {
    const ValueId squares = averaged_by(graph, variance);
    const std::optional<float> epsilon = graph.scalar(term);
    if (squares == kNoValue || !epsilon || graph.shape(variance) != graph.shape(id)) continue;
    const GraphNode& node = graph[squares];
    const ValueId x = node.is(UnaryOp::Square) ? centred_by(graph, graph[node.inputs[0]], BinaryOp::Sub)
                                               : centred_by(graph, node, BinaryOp::SquaredDifference);
    if (x != kNoValue) return Variance{x, *epsilon};
  }
  return std::nullopt;
}

ValueId emit_normalize(Rewriter& graph, const Variance& variance) {
  return graph.emit({Prim::Normalize, graph[variance.x].type, NormalizeAttrs{variance.epsilon}}, {variance.x});
}

// (x - mean) * rsqrt(variance + epsilon), or the same with a division.
Replacement normalize_from_pieces(Rewriter& graph, const GraphNode& node) {
  const bool divides = node.is(BinaryOp::Div);
  if (!divides && !node.is(BinaryOp::Mul)) return std::nullopt;
  for (const auto& [centred, root] : both_operand_orders(node)) {
    const auto variance = variance_under(graph, root, divides ? UnaryOp::Sqrt : UnaryOp::Rsqrt);
    if (variance && centred_by(graph, graph[centred], BinaryOp::Sub) == variance->x)
      return emit_normalize(graph, *variance);
    if (divides) break;
  }
  return std::nullopt;
}

// TensorFlow's form: x * scale + (beta - mean * scale), where scale = rsqrt(variance + epsilon) * gamma.
Replacement normalize_from_scale_and_shift(Rewriter& graph, const GraphNode& node) {
  if (!node.is(BinaryOp::Add)) return std::nullopt;
  const GraphNode& scaled = graph[node.inputs[0]];
  const GraphNode& shift = graph[node.inputs[1]];
  if (!scaled.is(BinaryOp::Mul) || !shift.is(BinaryOp::Sub)) return std::nullopt;
  const GraphNode& scale = graph[scaled.inputs[1]];
  const GraphNode& scaled_mean = graph[shift.inputs[1]];
  if (!scale.is(BinaryOp::Mul) || !scaled_mean.is(BinaryOp::Mul) || scaled_mean.inputs[1] != scaled.inputs[1])
    return std::nullopt;
  const auto variance = variance_under(graph, scale.inputs[0], UnaryOp::Rsqrt);
  if (!variance || variance->x != scaled.inputs[0] || averaged_by(graph, scaled_mean.inputs[0]) != variance->x)
    return std::nullopt;
  return graph.binary(BinaryOp::Add, graph.binary(BinaryOp::Mul, emit_normalize(graph, *variance), scale.inputs[1]),
                      shift.inputs[0]);
}

// The operand of `1 / sqrt(...)` in any of its spellings, or kNoValue.
ValueId under_inverse_root(const Rewriter& graph, ValueId id) {
  const GraphNode& node = graph[id];
  if (node.is(UnaryOp::Rsqrt)) return node.inputs[0];
  const bool inverts = node.is(UnaryOp::Reciprocal) || (node.is(BinaryOp::Div) && graph.scalar(node.inputs[0]) == 1.0f);
  return inverts && graph[node.inputs.back()].is(UnaryOp::Sqrt) ? graph[node.inputs.back()].inputs[0] : kNoValue;
}

// x * rsqrt(mean(x * x) + epsilon), or the same with a division.
Replacement rms_from_pieces(Rewriter& graph, const GraphNode& node) {
  const bool divides = node.is(BinaryOp::Div);
  if (!graph.options().backend.composites.has(Prim::RmsNormalize) || (!divides && !node.is(BinaryOp::Mul)))
    return std::nullopt;
  for (const auto& [x, root] : both_operand_orders(node)) {
    const ValueId sum = !divides                                                  ? under_inverse_root(graph, root)
                        : root == node.inputs[1] && graph[root].is(UnaryOp::Sqrt) ? graph[root].inputs[0]
                                                                                  : kNoValue;
    if (sum == kNoValue || !graph[sum].is(BinaryOp::Add) || !graph.has_one_use(root) || graph[x].type != node.type)
      continue;
    for (const auto& [mean, term] : both_operand_orders(graph[sum])) {
      const ValueId squares = averaged_by(graph, mean);
      const std::optional<float> epsilon = graph.scalar(term);
      if (squares == kNoValue || !epsilon || !(graph[squares].is(UnaryOp::Square) || graph[squares].is(BinaryOp::Mul)))
        continue;
      if (graph[squares].inputs.front() == x && graph[squares].inputs.back() == x) {
        return graph.emit({Prim::RmsNormalize, node.type, NormalizeAttrs{*epsilon}}, {x});
      }
    }
  }
  return std::nullopt;
}

constexpr Rule kNormalizationRules[] = {
    {"normalize_from_pieces", Prim::Binary, normalize_from_pieces},
    {"normalize_from_pieces", Prim::Binary, normalize_from_scale_and_shift},
    {"rms_from_pieces", Prim::Binary, rms_from_pieces},
};

}  // namespace

std::span<const Rule> normalization_rules() { return kNormalizationRules; }

}  // namespace weft::plan
