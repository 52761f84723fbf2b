// Rules that recover a dilated convolution. TensorFlow writes one as a plain convolution between a space-to-batch and a
// batch-to-space, which copy the image twice and keep the bias and activation from being fused.
#include "plan/rewriter.h"

namespace weft::plan {
namespace {

// For one spatial axis and for two: from [batch, size, block, ..., channels] to [blocks..., batch, sizes..., channels].
Ints space_to_batch_order(int rank) { return rank == 4 ? Ints{2, 0, 1, 3} : Ints{2, 4, 0, 1, 3, 5}; }
Ints batch_to_space_order(int rank) { return rank == 4 ? Ints{1, 2, 0, 3} : Ints{2, 3, 0, 4, 1, 5}; }

// A sequence is convolved as an image of height 1.
Shape as_blocked_image(const Shape& view) {
  return view.rank() == 4 ? Shape{view[0], 1, 1, view[1], view[2], view[3]} : view;
}

// Whether `batched` is the image `view` with its blocks moved into the batch.
bool has_blocks_in_batch(const Shape& batched, const Shape& view) {
  return batched == Shape{view[0] * view[2] * view[4], view[1], view[3], view[5]};
}

Shape without_blocks(const Shape& view) { return {view[0], view[1] * view[2], view[3] * view[4], view[5]}; }

Replacement dilation_from_blocks(Rewriter& graph, const GraphNode& node) {
  const int rank = node.shape().rank();
  if ((rank != 4 && rank != 6) || node.as<TransposeAttrs>().permutation != batch_to_space_order(rank))
    return std::nullopt;
  const GraphNode* conv = graph.sole_use_of(before_reshape(graph, node.inputs[0]), Prim::Conv);
  if (conv == nullptr) return std::nullopt;
  const GraphNode& split = graph[before_reshape(graph, conv->inputs[0])];
  if (!split.is(Prim::Transpose) || split.as<TransposeAttrs>().permutation != space_to_batch_order(rank))
    return std::nullopt;

  const Shape from = as_blocked_image(graph.shape(split.inputs[0])), to = as_blocked_image(node.shape());
  ConvAttrs attrs = conv->as<ConvAttrs>();
  if (!has_blocks_in_batch(graph.shape(conv->inputs[0]), from) || !has_blocks_in_batch(conv->shape(), to) ||
      from[2] != to[2] || from[4] != to[4] || attrs.window.stride != Window{}.stride) {
    return std::nullopt;
  }
  for (int axis = 0; axis < 2; ++axis) {
    const std::int64_t block = from[2 + 2 * axis];
    if (block * std::max(attrs.window.dilation[axis], attrs.window.pad[axis]) > INT32_MAX) return std::nullopt;
    attrs.window.dilation[axis] *= static_cast<int>(block);
    attrs.window.pad[axis] *= static_cast<int>(block);
  }
  const ValueId image = graph.reshape(split.inputs[0], without_blocks(from));
  return graph.reshape(graph.emit({Prim::Conv, {without_blocks(to)}, attrs}, {image, conv->inputs[1]}), node.shape());
}

// A crop of positions that only the padding gave rise to becomes less padding.
Replacement fold_crop(Rewriter& graph, const GraphNode& node) {
  const GraphNode* conv = graph.sole_use_of(node.inputs[0], Prim::Conv);
  const auto& [begin, step] = node.as<SliceAttrs>();
  const Shape& shape = node.shape();
  if (conv == nullptr || step != Ints::filled(step.size(), 1) || shape[0] != conv->shape()[0] ||
      shape.back() != conv->shape().back()) {
    return std::nullopt;
  }
  ConvAttrs attrs = conv->as<ConvAttrs>();
  for (int axis = 0; axis < shape.rank() - 2; ++axis) {
    const std::int64_t skipped = begin[axis + 1] * attrs.window.stride[axis];
    if (skipped > attrs.window.pad[axis]) return std::nullopt;
    attrs.window.pad[axis] -= static_cast<int>(skipped);
    // The end of the first window that the crop drops. If that lies inside the input, the crop removes real outputs,
    // and no padding describes it.
    const std::int64_t end = shape[axis + 1] * attrs.window.stride[axis] - attrs.window.pad[axis] +
                             std::int64_t{attrs.window.size[axis] - 1} * attrs.window.dilation[axis];
    if (end < graph.shape(conv->inputs[0])[axis + 1]) return std::nullopt;
  }
  return graph.emit({Prim::Conv, node.type, attrs}, conv->inputs);
}

constexpr Rule kDilationRules[] = {
    {"dilation_from_blocks", Prim::Transpose, dilation_from_blocks},
    {"fold_crop", Prim::Slice, fold_crop},
};

}  // namespace

std::span<const Rule> dilation_rules() { return kDilationRules; }

}  // namespace weft::plan
