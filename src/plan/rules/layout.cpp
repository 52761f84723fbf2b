// Rules that remove needless movement of data.
#include <cmath>

#include "plan/rewriter.h"

namespace weft::plan {
namespace {

bool has_unit_steps(const Ints& steps) { return steps == Ints::filled(steps.size(), 1); }

Replacement drop_identity(Rewriter& graph, const GraphNode& node) {
  if (graph[node.inputs[0]].type != node.type) return std::nullopt;
  if (node.is(Prim::Slice) && !has_unit_steps(node.as<SliceAttrs>().step)) return std::nullopt;
  if (node.is(Prim::Pad) && !has_unit_steps(node.as<PadAttrs>().step)) return std::nullopt;
  return node.inputs[0];
}

Replacement merge_reshapes(Rewriter& graph, const GraphNode& node) {
  const GraphNode& inner = graph[node.inputs[0]];
  if (!inner.is(Prim::Reshape)) return std::nullopt;
  return graph.emit(node, inner.inputs);
}

// Elementwise ops broadcast by themselves, and without the Broadcast a scalar can be seen for what it is.
Replacement drop_operand_broadcast(Rewriter& graph, const GraphNode& node) {
  for (std::size_t i = 0; i < 2; ++i) {
    const GraphNode& operand = graph[node.inputs[i]];
    if (!operand.is(Prim::Broadcast) || graph.shape(node.inputs[1 - i]) != node.shape()) continue;
    std::vector<ValueId> inputs = node.inputs;
    inputs[i] = operand.inputs[0];
    return graph.emit(node, std::move(inputs));
  }
  return std::nullopt;
}

// The window that reads the unpadded input as `window` reads the padded one.
std::optional<Window> window_before_pad(const Rewriter& graph, const GraphNode& pad, Window window) {
  const PadAttrs& attrs = pad.as<PadAttrs>();
  const Shape& inner = graph.shape(pad.inputs[0]);
  if (!has_unit_steps(attrs.step) || inner.elements() == 0) return std::nullopt;
  if (inner[0] != pad.shape()[0] || inner.back() != pad.shape().back()) return std::nullopt;
  for (int axis = 0; axis < inner.rank() - 2; ++axis) {
    // Every window should still touch the input, as kernels are tuned for that.
    const std::int64_t reach = std::int64_t{window.size[axis] - 1} * window.dilation[axis];
    const std::int64_t after = pad.shape()[axis + 1] - inner[axis + 1] - attrs.begin[axis + 1];
    if (attrs.begin[axis + 1] + window.pad[axis] > reach || after > reach) return std::nullopt;
    window.pad[axis] += static_cast<int>(attrs.begin[axis + 1]);
  }
  return window;
}

Replacement fold_pad_into_conv(Rewriter& graph, const GraphNode& node) {
  const GraphNode& pad = graph[node.inputs[0]];
  if (!pad.is(Prim::Pad) || graph.scalar(pad.inputs[1]) != 0.0f) return std::nullopt;
  const ConvAttrs& attrs = node.as<ConvAttrs>();
  const std::optional<Window> window = window_before_pad(graph, pad, attrs.window);
  if (!window) return std::nullopt;
  return graph.emit({node.prim, node.type, ConvAttrs{*window, attrs.groups}}, {pad.inputs[0], node.inputs[1]});
}

// A sequence is convolved as an image of height 1. Its padding and cropping move to that side of the Reshape.
bool is_image_of(const Shape& image, const Shape& sequence) {
  return sequence.rank() == 3 && image == Shape{sequence[0], 1, sequence[1], sequence[2]};
}

Ints with_height(Ints values, std::int64_t height) {
  values.insert(1, height);
  return values;
}

Replacement pad_sequence_as_image(Rewriter& graph, const GraphNode& node) {
  const GraphNode& pad = graph[node.inputs[0]];
  if (!pad.is(Prim::Pad) || !is_image_of(node.shape(), pad.shape())) return std::nullopt;
  const auto& [begin, step] = pad.as<PadAttrs>();
  const ValueId image = graph.reshape(pad.inputs[0], with_height(graph.shape(pad.inputs[0]), 1));
  return graph.emit({Prim::Pad, node.type, PadAttrs{with_height(begin, 0), with_height(step, 1)}},
                    {image, pad.inputs[1]});
}

Replacement crop_sequence_as_image(Rewriter& graph, const GraphNode& node) {
  const GraphNode* reshape = graph.sole_use_of(node.inputs[0], Prim::Reshape);
  if (reshape == nullptr || !graph[reshape->inputs[0]].is(Prim::Conv) ||
      !is_image_of(graph.shape(reshape->inputs[0]), reshape->shape())) {
    return std::nullopt;
  }
  const auto& [begin, step] = node.as<SliceAttrs>();
  const Operation crop{
      Prim::Slice, {with_height(node.shape(), 1)}, SliceAttrs{with_height(begin, 0), with_height(step, 1)}};
  return graph.reshape(graph.emit(crop, reshape->inputs), node.shape());
}

// Padding cannot win a maximum if it is -infinity, or no greater than the floor of the Clamp before it.
Replacement fold_pad_into_max_pool(Rewriter& graph, const GraphNode& node) {
  const GraphNode& pad = graph[node.inputs[0]];
  const PoolAttrs& attrs = node.as<PoolAttrs>();
  if (attrs.op != PoolOp::Max || !pad.is(Prim::Pad) || attrs.window.dilation != Window{}.dilation ||
      attrs.window.pad != Window{}.pad) {
    return std::nullopt;
  }
  const GraphNode& x = graph[pad.inputs[0]];
  const float floor = x.is(UnaryOp::Clamp) ? std::min(x.as<UnaryAttrs>().alpha, x.as<UnaryAttrs>().beta) : -INFINITY;
  const std::optional<float> fill = graph.scalar(pad.inputs[1]);
  const std::optional<Window> window = window_before_pad(graph, pad, attrs.window);
  if (!fill || !(*fill <= floor) || !window) return std::nullopt;
  for (int axis = 0; axis < x.shape().rank() - 2; ++axis) {
    const std::int64_t last_start = (node.shape()[axis + 1] - 1) * window->stride[axis] - window->pad[axis];
    if (last_start >= x.shape()[axis + 1]) return std::nullopt;
  }
  return graph.emit({Prim::Pool, node.type, PoolAttrs{PoolOp::Max, *window}}, {pad.inputs[0]});
}

// The gradient of a padded max pool after a ReLU. The padding only wins where the mask then takes the gradient away.
Replacement fold_pad_into_masked_pool_gradient(Rewriter& graph, const GraphNode& node) {
  const GraphNode &mask = graph[node.inputs[0]], *crop = graph.sole_use_of(node.inputs[1], Prim::Slice);
  const GraphNode* spread = crop != nullptr ? graph.sole_use_of(crop->inputs[0], Prim::PoolGrad) : nullptr;
  if (spread == nullptr || !mask.is(CompareOp::Greater) || graph.scalar(mask.inputs[1]) != 0.0f) return std::nullopt;
  const GraphNode& pad = graph[spread->inputs[1]];
  const auto& [op, padded_window] = spread->as<PoolAttrs>();
  if (op != PoolOp::Max || !pad.is(Prim::Pad) || pad.inputs[0] != mask.inputs[0] ||
      graph.scalar(pad.inputs[1]) != 0.0f || crop->type != graph[pad.inputs[0]].type ||
      crop->as<SliceAttrs>() != SliceAttrs{pad.as<PadAttrs>().begin, pad.as<PadAttrs>().step} ||
      padded_window.dilation != Window{}.dilation || padded_window.pad != Window{}.pad) {
    return std::nullopt;
  }
  const std::optional<Window> window = window_before_pad(graph, pad, padded_window);
  if (!window) return std::nullopt;
  const ValueId gradient =
      graph.emit({Prim::PoolGrad, crop->type, PoolAttrs{op, *window}}, {spread->inputs[0], pad.inputs[0]});
  return graph.emit(node, {node.inputs[0], gradient, node.inputs[2]});
}

Replacement whole_image_average(Rewriter& graph, const GraphNode& node) {
  const PoolAttrs& attrs = node.as<PoolAttrs>();
  const Shape& x = graph.shape(node.inputs[0]);
  if (attrs.op != PoolOp::Average) return std::nullopt;
  Ints axes;
  for (int axis = 0; axis < x.rank() - 2; ++axis) {
    const Window& window = attrs.window;
    if (node.shape()[axis + 1] != 1 || window.pad[axis] != 0 || window.dilation[axis] != 1 ||
        window.size[axis] != x[axis + 1]) {
      return std::nullopt;
    }
    axes.push_back(axis + 1);
  }
  return graph.emit({Prim::Reduce, node.type, ReduceAttrs{ReduceOp::Mean, axes}}, node.inputs);
}

constexpr Rule kLayoutRules[] = {
    {"drop_identity", Prim::Reshape, drop_identity},
    {"drop_identity", Prim::Broadcast, drop_identity},
    {"drop_identity", Prim::Slice, drop_identity},
    {"drop_identity", Prim::Pad, drop_identity},
    {"drop_identity", Prim::Concat, drop_identity},
    {"drop_identity", Prim::Cast, drop_identity},
    {"drop_identity", Prim::Reduce, drop_identity},
    {"drop_identity", Prim::Resize, drop_identity},
    {"merge_reshapes", Prim::Reshape, merge_reshapes, true},
    {"drop_operand_broadcast", Prim::Binary, drop_operand_broadcast},
    {"sequence_as_image", Prim::Reshape, pad_sequence_as_image},
    {"sequence_as_image", Prim::Slice, crop_sequence_as_image},
    {"fold_pad", Prim::Conv, fold_pad_into_conv},
    {"fold_pad", Prim::ConvGradFilter, fold_pad_into_conv},
    {"fold_pad", Prim::Pool, fold_pad_into_max_pool},
    {"fold_pad", Prim::Select, fold_pad_into_masked_pool_gradient},
    {"whole_image_average", Prim::Pool, whole_image_average},
};

}  // namespace

std::span<const Rule> layout_rules() { return kLayoutRules; }

}  // namespace weft::plan
