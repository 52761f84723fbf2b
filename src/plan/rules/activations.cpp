// Rules that recognise activations from their pieces.
#include <cmath>
#include <numbers>

#include "plan/rewriter.h"

namespace weft::plan {
namespace {

// Allows for the rounding of a constant to float32, and no more.
bool is_about(double value, double target) { return std::abs(value - target) <= 2.5e-7 * std::abs(target); }

bool is_clamp(const GraphNode& node, float low, float high) {
  return node.is(Prim::Unary) && node.as<UnaryAttrs>() == UnaryAttrs{UnaryOp::Clamp, low, high};
}

struct ScalarOperand {
  ValueId x;
  float value;
};

// Matches `x op scalar`, in either order, where the result has the shape of x.
std::optional<ScalarOperand> with_scalar(const Rewriter& graph, const GraphNode& node, BinaryOp op) {
  if (!node.is(op)) return std::nullopt;
  for (const auto& [x, other] : both_operand_orders(node)) {
    const std::optional<float> value = graph.scalar(other);
    if (value && graph.shape(x) == node.shape()) return ScalarOperand{x, *value};
    if (op == BinaryOp::Sub || op == BinaryOp::Div) break;
  }
  return std::nullopt;
}

std::optional<ScalarOperand> scaled(const Rewriter& graph, const GraphNode& node) {
  const auto quotient = with_scalar(graph, node, BinaryOp::Div);
  return quotient ? ScalarOperand{quotient->x, 1 / quotient->value} : with_scalar(graph, node, BinaryOp::Mul);
}

Replacement drop_neutral_operand(Rewriter& graph, const GraphNode& node) {
  const BinaryOp op = node.as<BinaryOp>();
  const bool additive = op == BinaryOp::Add || op == BinaryOp::Sub;
  if (!additive && op != BinaryOp::Mul && op != BinaryOp::Div) return std::nullopt;
  const auto match = with_scalar(graph, node, op);
  return match && match->value == (additive ? 0 : 1) ? Replacement(match->x) : std::nullopt;
}

Replacement square_from_power(Rewriter& graph, const GraphNode& node) {
  const ValueId x = node.inputs[0];
  if (!node.is(BinaryOp::Pow) || graph.shape(x) != node.shape()) return std::nullopt;
  const std::optional<float> exponent = graph.scalar(node.inputs[1]);
  if (exponent != 2.0f && exponent != 3.0f) return std::nullopt;
  const ValueId square = graph.unary({UnaryOp::Square}, x);
  return exponent == 2.0f ? square : graph.binary(BinaryOp::Mul, square, x);
}

Replacement clamp_from_bound(Rewriter& graph, const GraphNode& node) {
  const bool raises = node.is(BinaryOp::Max);
  const auto match = with_scalar(graph, node, raises ? BinaryOp::Max : BinaryOp::Min);
  if (!match || std::isnan(match->value)) return std::nullopt;
  return graph.unary({UnaryOp::Clamp, raises ? match->value : -INFINITY, raises ? INFINITY : match->value}, match->x);
}

Replacement merge_clamps(Rewriter& graph, const GraphNode& node) {
  const GraphNode* inner = graph.sole_use_of(node.inputs[0], UnaryOp::Clamp);
  if (!node.is(UnaryOp::Clamp) || inner == nullptr) return std::nullopt;
  const float low = std::max(node.as<UnaryAttrs>().alpha, inner->as<UnaryAttrs>().alpha);
  const float high = std::min(node.as<UnaryAttrs>().beta, inner->as<UnaryAttrs>().beta);
  return low <= high ? Replacement(graph.unary({UnaryOp::Clamp, low, high}, inner->inputs[0])) : std::nullopt;
}

Replacement leaky_relu_from_max(Rewriter& graph, const GraphNode& node) {
  if (!node.is(BinaryOp::Max)) return std::nullopt;
  for (const auto& [x, other] : both_operand_orders(node)) {
    const auto slope = with_scalar(graph, graph[other], BinaryOp::Mul);
    if (slope && slope->x == x && slope->value > 0 && slope->value <= 1)
      return graph.unary({UnaryOp::LeakyRelu, slope->value}, x);
  }
  return std::nullopt;
}

// relu(x) + slope * relu(-x), as Keras writes it, or relu(x) + slope * min(x, 0).
Replacement prelu_from_pieces(Rewriter& graph, const GraphNode& node) {
  if (!node.is(BinaryOp::Add) || node.dtype() != DType::Float32) return std::nullopt;
  for (const auto& [positive, product] : both_operand_orders(node)) {
    if (!is_clamp(graph[positive], 0, INFINITY) || !graph[product].is(BinaryOp::Mul)) continue;
    const ValueId x = graph[positive].inputs[0];
    for (const auto& [slope, part] : both_operand_orders(graph[product])) {
      if (!graph.is_constant(slope) || !graph[part].is(UnaryOp::Clamp)) continue;
      const GraphNode& clamped = graph[graph[part].inputs[0]];
      if (is_clamp(graph[part], -INFINITY, 0) && graph[part].inputs[0] == x)
        return graph.binary(BinaryOp::Prelu, x, slope);
      if (is_clamp(graph[part], 0, INFINITY) && clamped.is(UnaryOp::Neg) && clamped.inputs[0] == x) {
        return graph.binary(BinaryOp::Prelu, x, graph.unary({UnaryOp::Neg}, slope));
      }
    }
  }
  return std::nullopt;
}

// y as slope * x + offset.
struct Affine {
  ValueId x;
  double slope = 1;
  double offset = 0;
};

// Peels scalar factors and terms off `value`, and stops at `base` if it gets there.
Affine as_affine(const Rewriter& graph, ValueId value, ValueId base) {
  Affine result{value};
  for (int depth = 0; depth < 3 && result.x != base; ++depth) {
    if (const auto term = with_scalar(graph, graph[result.x], BinaryOp::Add)) {
      result = {term->x, result.slope, result.offset + result.slope * term->value};
    } else if (const auto factor = scaled(graph, graph[result.x])) {
      result = {factor->x, result.slope * factor->value, result.offset};
    } else {
      break;
    }
  }
  return result;
}

struct GatedActivation {
  UnaryOp op;
  double scale;
};

// If x * gate is `scale * op(x)`.
std::optional<GatedActivation> as_gated(const Rewriter& graph, ValueId x, ValueId gate) {
  const Affine outer = as_affine(graph, gate, kNoValue);
  const GraphNode& core = graph[outer.x];
  if (!core.is(Prim::Unary)) return std::nullopt;
  const UnaryAttrs& attrs = core.as<UnaryAttrs>();
  const Affine inner = as_affine(graph, core.inputs[0], x);
  if (inner.x != x) return std::nullopt;
  if (attrs.op == UnaryOp::Erf && outer.offset == outer.slope && inner.offset == 0 &&
      is_about(inner.slope, 1 / std::numbers::sqrt2)) {
    return GatedActivation{UnaryOp::Gelu, 2 * outer.slope};
  }
  if (outer.offset != 0) return std::nullopt;
  if (attrs.op == UnaryOp::Sigmoid && inner.slope == 1 && inner.offset == 0)
    return GatedActivation{UnaryOp::Swish, outer.slope};
  if (attrs.op == UnaryOp::Clamp && attrs.alpha == 0 && attrs.beta > 0 && is_about(inner.slope / attrs.beta, 1.0 / 6) &&
      is_about(inner.offset / attrs.beta, 0.5)) {
    return GatedActivation{UnaryOp::HardSwish, outer.slope * attrs.beta};
  }
  if (attrs.op == UnaryOp::HardSigmoid && is_about(attrs.alpha * inner.slope, 1.0 / 6) &&
      is_about(attrs.alpha * inner.offset + attrs.beta, 0.5)) {
    return GatedActivation{UnaryOp::HardSwish, outer.slope};
  }
  return std::nullopt;
}

ValueId times(Rewriter& graph, ValueId x, double scale) {
  return is_about(scale, 1) ? x : graph.binary(BinaryOp::Mul, x, graph.constant(static_cast<float>(scale)));
}

// Swish, hard-swish and GELU are x times a gate of x, with scalar factors wherever the exporter put them.
Replacement gated_activation(Rewriter& graph, const GraphNode& node) {
  if (!node.is(BinaryOp::Mul) || node.dtype() != DType::Float32) return std::nullopt;
  for (const auto& [linear, gate] : both_operand_orders(node)) {
    const ScalarOperand plain{linear, 1};
    for (const ScalarOperand& factor : {plain, scaled(graph, graph[linear]).value_or(plain)}) {
      if (const std::optional<GatedActivation> gated = as_gated(graph, factor.x, gate)) {
        return times(graph, graph.unary({gated->op}, factor.x), gated->scale * factor.value);
      }
    }
  }
  return std::nullopt;
}

// Joins the factor that `gated_activation` leaves with one that follows it.
Replacement merge_activation_scales(Rewriter& graph, const GraphNode& node) {
  const auto outer = scaled(graph, node);
  const auto inner = outer ? scaled(graph, graph[outer->x]) : std::nullopt;
  if (!inner || !(graph[inner->x].is(UnaryOp::HardSwish) || graph[inner->x].is(UnaryOp::Gelu))) return std::nullopt;
  return times(graph, inner->x, double{outer->value} * inner->value);
}

constexpr Rule kActivationRules[] = {
    {"drop_neutral_operand", Prim::Binary, drop_neutral_operand},
    {"square_from_power", Prim::Binary, square_from_power},
    {"clamp_from_bound", Prim::Binary, clamp_from_bound},
    {"merge_clamps", Prim::Unary, merge_clamps},
    {"leaky_relu_from_max", Prim::Binary, leaky_relu_from_max},
    {"prelu_from_pieces", Prim::Binary, prelu_from_pieces},
    {"gated_activation", Prim::Binary, gated_activation},
    {"merge_activation_scales", Prim::Binary, merge_activation_scales},
};

}  // namespace

std::span<const Rule> activation_rules() { return kActivationRules; }

}  // namespace weft::plan
