// Rules that move transposes towards the outputs until they meet and cancel. Models that were converted from
// channels-first frameworks have a pair around every convolution.
#include "plan/rewriter.h"

namespace weft::plan {
namespace {

const Ints& permutation_of(const GraphNode& node) { return node.as<TransposeAttrs>().permutation; }

// A list that has an entry for each axis of a transpose's output, in the order of its input's axes.
Ints before_transpose(const Ints& values, const Ints& permutation) {
  Ints result = values;
  for (std::size_t axis = 0; axis < values.size(); ++axis) result[permutation[axis]] = values[axis];
  return result;
}

Replacement merge_transposes(Rewriter& graph, const GraphNode& node) {
  const GraphNode& inner = graph[node.inputs[0]];
  if (!inner.is(Prim::Transpose)) return std::nullopt;
  Ints combined;
  for (const std::int64_t axis : permutation_of(node)) combined.push_back(permutation_of(inner)[axis]);
  return graph.transpose(inner.inputs[0], combined);
}

Replacement transpose_as_reshape(Rewriter& graph, const GraphNode& node) {
  std::int64_t previous = -1;
  for (const std::int64_t axis : permutation_of(node)) {
    if (graph.shape(node.inputs[0])[axis] == 1) continue;
    if (axis < previous) return std::nullopt;
    previous = axis;
  }
  return graph.reshape(node.inputs[0], node.shape());
}

Replacement fold_transpose_into_matmul(Rewriter& graph, const GraphNode& node) {
  Ints swap = Ints::sequence(node.shape().size());
  std::swap(swap[swap.size() - 2], swap.back());
  for (std::size_t i = 0; i < 2; ++i) {
    const GraphNode& operand = graph[node.inputs[i]];
    if (!operand.is(Prim::Transpose) || permutation_of(operand) != swap) continue;
    MatMulAttrs attrs = node.as<MatMulAttrs>();
    bool& flag = i == 0 ? attrs.transpose_a : attrs.transpose_b;
    flag = !flag;
    std::vector<ValueId> inputs = node.inputs;
    inputs[i] = operand.inputs[0];
    return graph.emit({Prim::MatMul, node.type, attrs}, std::move(inputs));
  }
  return std::nullopt;
}

// The transpose that is worth moving past `node`: one out of channels-last order.
const GraphNode* find_sinking_transpose(const Rewriter& graph, const GraphNode& node) {
  const int rank = node.shape().rank();
  for (const ValueId input : node.inputs) {
    const GraphNode& operand = graph[input];
    if (rank >= 3 && operand.is(Prim::Transpose) && !graph.is_constant(input) && operand.shape().rank() == rank &&
        permutation_of(operand)[0] == 0 && permutation_of(operand)[1] == rank - 1) {
      return &operand;
    }
  }
  return nullptr;
}

bool costs_nothing_to_undo(const Rewriter& graph, ValueId operand, const Ints& permutation) {
  const GraphNode& node = graph[operand];
  const auto long_axes = std::count_if(node.shape().begin() + std::min(1, node.shape().rank()), node.shape().end(),
                                       [](std::int64_t size) { return size != 1; });
  return graph.is_constant(operand) || long_axes <= 1 ||
         (node.is(Prim::Transpose) && permutation_of(node) == permutation);
}

Attrs attrs_before_transpose(const GraphNode& node, const Ints& permutation) {
  const auto moved = [&](const auto& attrs) {
    return std::decay_t<decltype(attrs)>{before_transpose(attrs.begin, permutation),
                                         before_transpose(attrs.step, permutation)};
  };
  if (node.is(Prim::Slice)) return moved(node.as<SliceAttrs>());
  if (node.is(Prim::Pad)) return moved(node.as<PadAttrs>());
  if (node.is(Prim::Concat)) return AxisAttrs{static_cast<int>(permutation[node.as<AxisAttrs>().axis])};
  if (!node.is(Prim::Reduce)) return node.attrs;
  ReduceAttrs attrs = node.as<ReduceAttrs>();
  for (std::int64_t& axis : attrs.axes) axis = permutation[axis];
  std::sort(attrs.axes.begin(), attrs.axes.end());
  return attrs;
}

Replacement sink_transpose(Rewriter& graph, const GraphNode& node) {
  const GraphNode* transpose = find_sinking_transpose(graph, node);
  if (transpose == nullptr) return std::nullopt;
  const Ints& permutation = permutation_of(*transpose);
  const auto is_free = [&](ValueId input) { return costs_nothing_to_undo(graph, input, permutation); };
  if (!std::all_of(node.inputs.begin(), node.inputs.end(), is_free)) return std::nullopt;
  const Ints inverse = before_transpose(Ints::sequence(permutation.size()), permutation);
  std::vector<ValueId> inputs = node.inputs;
  for (ValueId& input : inputs) {
    const Shape& shape = graph.shape(input);
    if (shape.rank() == 0) continue;
    input = graph.transpose(
        graph.reshape(input, Shape(Ints::filled(permutation.size() - shape.size(), 1)).append(shape)), inverse);
  }
  const TensorType type{before_transpose(node.shape(), permutation), node.dtype()};
  return graph.transpose(graph.emit({node.prim, type, attrs_before_transpose(node, permutation)}, std::move(inputs)),
                         permutation);
}

// Flattening the pixels of a channels-first image, as detection heads do.
Replacement sink_transpose_past_reshape(Rewriter& graph, const GraphNode& node) {
  const GraphNode& inner = graph[node.inputs[0]];
  const Shape& shape = node.shape();
  if (!inner.is(Prim::Transpose) || permutation_of(inner) != Ints{0, 3, 1, 2} || node.dtype() != inner.dtype() ||
      shape.rank() != 3 || shape.slice(0, 2) != inner.shape().slice(0, 2)) {
    return std::nullopt;
  }
  return graph.transpose(graph.reshape(inner.inputs[0], {shape[0], shape[2], shape[1]}), {0, 2, 1});
}

// A channels-first input is padded once its channels are last, where a convolution can take the padding over.
Replacement transpose_before_pad(Rewriter& graph, const GraphNode& node) {
  const GraphNode* pad = graph.sole_use_of(node.inputs[0], Prim::Pad);
  if (pad == nullptr || permutation_of(node) != Ints{0, 2, 3, 1}) return std::nullopt;
  return graph.emit({Prim::Pad, node.type, attrs_before_transpose(*pad, {0, 3, 1, 2})},
                    {graph.transpose(pad->inputs[0], permutation_of(node)), pad->inputs[1]});
}

constexpr Rule kTransposeRules[] = {
    {"merge_transposes", Prim::Transpose, merge_transposes},
    {"transpose_as_reshape", Prim::Transpose, transpose_as_reshape},
    {"fold_transpose_into_matmul", Prim::MatMul, fold_transpose_into_matmul},
    {"transpose_before_pad", Prim::Transpose, transpose_before_pad},
    {"sink_transpose", Prim::Reshape, sink_transpose_past_reshape},
    {"sink_transpose", Prim::Unary, sink_transpose},
    {"sink_transpose", Prim::Binary, sink_transpose},
    {"sink_transpose", Prim::Cast, sink_transpose},
    {"sink_transpose", Prim::Slice, sink_transpose},
    {"sink_transpose", Prim::Pad, sink_transpose},
    {"sink_transpose", Prim::Concat, sink_transpose},
    {"sink_transpose", Prim::Reduce, sink_transpose},
};

}  // namespace

std::span<const Rule> transpose_rules() { return kTransposeRules; }

}  // namespace weft::plan
