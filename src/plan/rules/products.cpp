// Rules that fold constant scales and shifts, batch norm above all, into the weights and bias of a product.
#include <cmath>

#include "plan/rewriter.h"

namespace weft::plan {
namespace {

// Whether the value is a float32 product with one reader, whose last axis is its channels, and whose weights are
// constant and not coarse.
bool is_foldable_product(const Rewriter& graph, ValueId id) {
  const GraphNode& node = graph[id];
  const bool product = node.is(Prim::MatMul) || node.is(Prim::Conv) ||
                       (node.is(Prim::ConvGradInput) && node.as<ConvAttrs>().groups == 1);
  return product && node.dtype() == DType::Float32 && graph.has_one_use(id) && graph.is_fine_weight(node.inputs[1]);
}

// The original weights cannot be recovered from scaled ones, so a back end that packs weights would keep both in
// memory. Large weights are therefore left alone: their product is deep, so scaling its sums costs next to nothing.
bool takes_scale_into_weights(const Rewriter& graph, const GraphNode& product) {
  constexpr std::size_t kMostBytesHeldTwice = std::size_t{128} << 10;
  return !graph.options().backend.packs_weights || graph[product.inputs[1]].type.bytes() < kMostBytesHeldTwice;
}

// A constant with one value, or one for each channel of `node`.
bool is_per_channel(const Rewriter& graph, ValueId id, const GraphNode& node) {
  const Shape& shape = graph.shape(id);
  return graph.is_constant(id) && shape.rank() <= node.shape().rank() &&
         (shape.elements() == 1 || (shape.elements() == shape.back() && shape.back() == node.shape().back()));
}

// An infinite scale makes each output infinite, but inside the weights it would make them NaN.
bool is_known_infinite(const Rewriter& graph, ValueId id, BinaryOp op) {
  if (!graph[id].is(Prim::Constant)) return false;
  const float* values = graph[id].constant->data<float>();
  return std::any_of(values, values + graph[id].type.elements(),
                     [&](float value) { return !std::isfinite(op == BinaryOp::Div ? 1 / value : value); });
}

// product * scale + bias, where either may be absent.
struct AffineProduct {
  ValueId product;
  ValueId scale = kNoValue;
  ValueId bias = kNoValue;
};

std::optional<AffineProduct> as_scaled_product(const Rewriter& graph, ValueId id) {
  if (is_foldable_product(graph, id)) return AffineProduct{id};
  const GraphNode* scaled = graph.sole_use_of(id, BinaryOp::Mul);
  if (scaled == nullptr || !is_foldable_product(graph, scaled->inputs[0]) ||
      !is_per_channel(graph, scaled->inputs[1], graph[scaled->inputs[0]]) ||
      is_known_infinite(graph, scaled->inputs[1], BinaryOp::Mul)) {
    return std::nullopt;
  }
  return AffineProduct{scaled->inputs[0], scaled->inputs[1]};
}

std::optional<AffineProduct> as_affine_product(const Rewriter& graph, ValueId id) {
  const GraphNode* sum = graph.sole_use_of(id, BinaryOp::Add);
  if (sum == nullptr) return as_scaled_product(graph, id);
  for (const auto& [term, bias] : both_operand_orders(*sum)) {
    std::optional<AffineProduct> match = as_scaled_product(graph, term);
    if (match && is_per_channel(graph, bias, graph[term])) return AffineProduct{match->product, match->scale, bias};
  }
  return std::nullopt;
}

ValueId scale_product(Rewriter& graph, const GraphNode& product, BinaryOp op, ValueId scale) {
  const std::int64_t count = graph[scale].type.elements();
  const bool channels_are_rows =
      product.is(Prim::ConvGradInput) || (product.is(Prim::MatMul) && product.as<MatMulAttrs>().transpose_b);
  const ValueId aligned = graph.reshape(scale, channels_are_rows ? Shape{count, 1} : Shape{count});
  return graph.emit(product, {product.inputs[0], graph.binary(op, product.inputs[1], aligned)});
}

// (product * scale + bias) op constant becomes the same form again. Batch norm is a few of these in a row.
Replacement fold_batch_norm(Rewriter& graph, const GraphNode& node) {
  const BinaryOp op = node.as<BinaryOp>();
  const bool scales = op == BinaryOp::Mul || op == BinaryOp::Div;
  if (!scales && op != BinaryOp::Add && op != BinaryOp::Sub) return std::nullopt;
  for (const auto& [x, constant] : both_operand_orders(node)) {
    const std::optional<AffineProduct> match =
        is_per_channel(graph, constant, graph[x]) ? as_affine_product(graph, x) : std::nullopt;
    if (match && !is_known_infinite(graph, constant, op)) {
      auto [product, scale, bias] = *match;
      const bool into_weights = takes_scale_into_weights(graph, graph[product]);
      const bool is_that_form =
          bias == kNoValue && (op == BinaryOp::Add || (scales && !into_weights && scale == kNoValue &&
                                                       op == BinaryOp::Mul && x == node.inputs[0]));
      if (is_that_form) return std::nullopt;
      if (scales && into_weights) {
        product = scale_product(graph, graph[product], op, constant);
      } else if (scales) {
        scale = graph.binary(op, scale != kNoValue ? scale : graph.constant(1), constant);
      }
      if (bias != kNoValue) {
        bias = graph.binary(op, bias, constant);
      } else if (!scales) {
        bias = graph.unary({UnaryOp::Neg}, constant);
      }
      if (scale != kNoValue) product = graph.binary(BinaryOp::Mul, product, scale);
      return bias != kNoValue ? graph.binary(BinaryOp::Add, product, bias) : product;
    }
    if (op == BinaryOp::Sub || op == BinaryOp::Div) break;
  }
  return std::nullopt;
}

// A dense layer on a sequence, or a 1-D convolution, is a product that is then reshaped. Work on its channels moves
// before the reshape, where `fold_batch_norm` finds it.
Replacement lift_channel_op_over_reshape(Rewriter& graph, const GraphNode& node) {
  const GraphNode* reshape = graph.sole_use_of(node.inputs[0], Prim::Reshape);
  if (reshape == nullptr || node.shape().rank() == 0 || !is_per_channel(graph, node.inputs[1], *reshape))
    return std::nullopt;
  const ValueId x = reshape->inputs[0];
  if (!as_affine_product(graph, x) || graph.shape(x).back() != node.shape().back()) return std::nullopt;
  const ValueId constant = graph.reshape(node.inputs[1], {graph[node.inputs[1]].type.elements()});
  return graph.reshape(graph.binary(node.as<BinaryOp>(), x, constant), node.shape());
}

// Whether each output is a weighted mean of inputs, which an average's window is not if it lies wholly in the padding.
bool takes_means(const Rewriter& graph, const GraphNode& node) {
  if (!node.is(Prim::Pool)) return node.is(Prim::Resize);
  const auto& [op, window] = node.as<PoolAttrs>();
  for (int axis = 0; axis + 2 < node.shape().rank(); ++axis) {
    const std::int64_t last_start = (node.shape()[axis + 1] - 1) * window.stride[axis] - window.pad[axis];
    if (window.pad[axis] >= window.size[axis] || last_start >= graph.shape(node.inputs[0])[axis + 1]) return false;
  }
  return op == PoolOp::Average && window.dilation == Window{}.dilation;
}

// Moves a per-channel scale or shift before a resize or an average, to the product that `convolve_before_resampling`
// put there.
Replacement lift_channel_op_over_resampling(Rewriter& graph, const GraphNode& node) {
  const BinaryOp op = node.as<BinaryOp>();
  const GraphNode& resampled = graph[node.inputs[0]];
  const bool affine = op == BinaryOp::Add || op == BinaryOp::Sub || op == BinaryOp::Mul || op == BinaryOp::Div;
  if (!affine || !takes_means(graph, resampled) || !graph.has_one_use(node.inputs[0]) ||
      !as_affine_product(graph, resampled.inputs[0]) || !is_per_channel(graph, node.inputs[1], resampled) ||
      is_known_infinite(graph, node.inputs[1], op)) {
    return std::nullopt;
  }
  return graph.emit(resampled, {graph.binary(op, resampled.inputs[0], node.inputs[1])});
}

// product(x * scalar, weights) becomes product(x, weights * scalar).
Replacement fold_input_scale(Rewriter& graph, const GraphNode& node) {
  const GraphNode* scaled = graph.sole_use_of(node.inputs[0], BinaryOp::Mul);
  if (scaled == nullptr || !graph.is_fine_weight(node.inputs[1]) || !takes_scale_into_weights(graph, node))
    return std::nullopt;
  for (const auto& [x, factor] : both_operand_orders(*scaled)) {
    const std::optional<float> value = graph.scalar(factor);
    if (!value || !std::isfinite(*value) || graph.shape(x) != scaled->shape()) continue;
    return graph.emit(node, {x, graph.binary(BinaryOp::Mul, node.inputs[1], graph.constant(*value))});
  }
  return std::nullopt;
}

constexpr Rule kProductRules[] = {
    {"fold_batch_norm", Prim::Binary, fold_batch_norm},
    {"lift_channel_op_over_reshape", Prim::Binary, lift_channel_op_over_reshape},
    {"lift_channel_op_over_resampling", Prim::Binary, lift_channel_op_over_resampling},
    {"fold_input_scale", Prim::Conv, fold_input_scale},
    {"fold_input_scale", Prim::MatMul, fold_input_scale},
};

}  // namespace

std::span<const Rule> product_rules() { return kProductRules; }

}  // namespace weft::plan
