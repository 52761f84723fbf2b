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

Ints inverse_of(const Ints& permutation) { return before_transpose(Ints::sequence(permutation.size()), permutation); }

Shape with_rank(const Shape& shape, std::size_t rank) {
  return Shape(Ints::filled(rank - shape.size(), 1)).append(shape);
}

// Whether only axes of size 1 change places.
bool keeps_order(const Shape& shape, const Ints& permutation) {
  std::int64_t previous = -1;
  for (const std::int64_t axis : permutation) {
    if (shape[axis] == 1) continue;
    if (axis < previous) return false;
    previous = axis;
  }
  return true;
}

bool puts_channels_first(const GraphNode& node) {
  const int rank = node.shape().rank();
  return rank >= 3 && node.is(Prim::Transpose) && permutation_of(node)[0] == 0 && permutation_of(node)[1] == rank - 1;
}

Replacement merge_transposes(Rewriter& graph, const GraphNode& node) {
  const GraphNode& inner = graph[node.inputs[0]];
  if (!inner.is(Prim::Transpose)) return std::nullopt;
  Ints combined;
  for (const std::int64_t axis : permutation_of(node)) combined.push_back(permutation_of(inner)[axis]);
  return graph.transpose(inner.inputs[0], combined);
}

Replacement transpose_as_reshape(Rewriter& graph, const GraphNode& node) {
  if (!keeps_order(graph.shape(node.inputs[0]), permutation_of(node))) return std::nullopt;
  return graph.reshape(node.inputs[0], node.shape());
}

Replacement fold_transpose_into_matmul(Rewriter& graph, const GraphNode& node) {
  const Ints swap = last_axes_swapped(node.shape().size());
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

// (a b)' is b' a'. An einsum for attention scores leaves such a transpose.
Replacement swap_product_operands(Rewriter& graph, const GraphNode& node) {
  const GraphNode* product = graph.sole_use_of(node.inputs[0], Prim::MatMul);
  if (product == nullptr || !graph.options().backend.composites.has(Prim::Attention) ||
      permutation_of(node) != last_axes_swapped(node.shape().size()))
    return std::nullopt;
  // Weights must stay on the right, where they are packed.
  if (graph.is_constant(product->inputs[1]) || graph.shape(product->inputs[1]).drop_last(2).elements() == 1)
    return std::nullopt;
  const MatMulAttrs& attrs = product->as<MatMulAttrs>();
  return graph.emit({Prim::MatMul, node.type, MatMulAttrs{!attrs.transpose_b, !attrs.transpose_a}},
                    {product->inputs[1], product->inputs[0]});
}

// The transpose that is worth moving past `node`: one out of channels-last order.
const GraphNode* find_sinking_transpose(const Rewriter& graph, const GraphNode& node) {
  const int rank = node.shape().rank();
  for (const ValueId input : node.inputs) {
    const GraphNode& operand = graph[input];
    if (puts_channels_first(operand) && !graph.is_constant(input) && operand.shape().rank() == rank) return &operand;
  }
  return nullptr;
}

// Whether the operand can be put in the order that a transpose reads, without moving data when the plan runs.
bool costs_nothing_to_undo(const Rewriter& graph, ValueId operand, const Ints& permutation) {
  const GraphNode& node = graph[operand];
  if (graph.is_constant(operand) || (node.is(Prim::Transpose) && permutation_of(node) == permutation)) return true;
  const Shape shape = with_rank(node.shape(), permutation.size());
  return keeps_order(shape, inverse_of(permutation));
}

Attrs attrs_before_transpose(const GraphNode& node, const Ints& permutation) {
  const auto moved = [&](const auto& attrs) {
    return std::decay_t<decltype(attrs)>{before_transpose(attrs.begin, permutation),
                                         before_transpose(attrs.step, permutation)};
  };
  if (node.is(Prim::Slice)) return moved(node.as<SliceAttrs>());
  if (node.is(Prim::Pad)) return moved(node.as<PadAttrs>());
  if (node.is(Prim::Concat)) return AxisAttrs{static_cast<int>(permutation[node.as<AxisAttrs>().axis])};
  if (node.is(Prim::ArgReduce)) {
    const auto [op, axis] = node.as<ArgReduceAttrs>();
    return ArgReduceAttrs{op, static_cast<int>(permutation[axis])};
  }
  if (!node.is(Prim::Reduce)) return node.attrs;
  ReduceAttrs attrs = node.as<ReduceAttrs>();
  for (std::int64_t& axis : attrs.axes) axis = permutation[axis];
  std::sort(attrs.axes.begin(), attrs.axes.end());
  return attrs;
}

ValueId emit_before_transpose(Rewriter& graph, const GraphNode& node, const Ints& permutation) {
  std::vector<ValueId> inputs = node.inputs;
  for (ValueId& input : inputs) {
    const Shape& shape = graph.shape(input);
    if (shape.rank() == 0) continue;
    input = graph.transpose(graph.reshape(input, with_rank(shape, permutation.size())), inverse_of(permutation));
  }
  const TensorType type{before_transpose(node.shape(), permutation), node.dtype()};
  return graph.transpose(graph.emit({node.prim, type, attrs_before_transpose(node, permutation)}, std::move(inputs)),
                         permutation);
}

Replacement sink_transpose(Rewriter& graph, const GraphNode& node) {
  const GraphNode* transpose = find_sinking_transpose(graph, node);
  if (transpose == nullptr) return std::nullopt;
  const auto is_free = [&](ValueId input) { return costs_nothing_to_undo(graph, input, permutation_of(*transpose)); };
  if (!std::all_of(node.inputs.begin(), node.inputs.end(), is_free)) return std::nullopt;
  return emit_before_transpose(graph, node, permutation_of(*transpose));
}

// Whether a transpose goes from channels last to channels first. At rank 3 the same permutation also goes the other
// way, so there the operand must come from a convolution.
bool leaves_channels_last(const Rewriter& graph, const GraphNode& transpose) {
  constexpr int kMostHops = 16;
  if (!puts_channels_first(transpose)) return false;
  const GraphNode* source = &graph[transpose.inputs[0]];
  for (int hop = 0;
       hop < kMostHops && (source->is_elementwise() || source->is(Prim::Reshape) || source->is(Prim::Slice)); ++hop) {
    source = &graph[source->inputs[0]];
  }
  return transpose.shape().rank() > 3 || source->is(PrimKind::Convolution);
}

// Where layouts meet, as a skip connection from the model's input makes them, the smaller side is transposed.
Replacement sink_larger_transpose(Rewriter& graph, const GraphNode& node) {
  const GraphNode* transpose = find_sinking_transpose(graph, node);
  if (transpose == nullptr || !leaves_channels_last(graph, *transpose)) return sink_transpose(graph, node);
  std::int64_t saved = 0;
  for (const ValueId input : node.inputs) {
    const std::int64_t elements = graph[input].type.elements();
    if (!costs_nothing_to_undo(graph, input, permutation_of(*transpose))) {
      saved -= elements;
    } else if (graph[input].is(Prim::Transpose) && !graph.is_constant(input)) {
      saved += elements;
    }
  }
  return saved >= 0 ? Replacement(emit_before_transpose(graph, node, permutation_of(*transpose))) : std::nullopt;
}

// The positions that sort a few keys. Equal keys keep their order.
Ints ascending_order(const Ints& keys) {
  Ints order;
  for (std::size_t i = 0; i < keys.size(); ++i) {
    std::size_t place = i;
    while (place > 0 && keys[order[place - 1]] > keys[i]) --place;
    order.insert(place, static_cast<std::int64_t>(i));
  }
  return order;
}

// A transpose and a reshape of it, as a reordering of the factors that all their axes are products of.
struct AxisFactors {
  /// In the order in which the transpose's operand holds them. None is 1.
  Shape sizes;
  /// For each axis of the result, its factors as positions in `sizes`.
  std::vector<Ints> of_axis;
};

std::optional<AxisFactors> common_factors(const GraphNode& transpose, const Shape& result) {
  Ints sizes, source_axes, result_axes;
  std::int64_t wanted = 1;
  int axis = -1;
  for (int from = 0; from < transpose.shape().rank(); ++from) {
    for (std::int64_t left = transpose.shape()[from]; left > 1;) {
      while (wanted == 1) wanted = result[++axis];
      const std::int64_t size = std::min(left, wanted);
      if (std::max(left, wanted) % size != 0) return std::nullopt;
      sizes.push_back(size);
      source_axes.push_back(permutation_of(transpose)[from]);
      result_axes.push_back(axis);
      left /= size;
      wanted /= size;
    }
  }
  const Ints order = ascending_order(source_axes);
  AxisFactors factors{{}, std::vector<Ints>(result.size())};
  for (const std::int64_t index : order) factors.sizes.push_back(sizes[index]);
  const Ints positions = inverse_of(order);
  for (std::size_t i = 0; i < sizes.size(); ++i) factors.of_axis[result_axes[i]].push_back(positions[i]);
  return factors;
}

// The result's axes in the order in which they lie in memory, if each lies there whole.
std::optional<Ints> stored_order(const AxisFactors& factors) {
  Ints starts;
  for (const Ints& parts : factors.of_axis) {
    for (std::size_t i = 1; i < parts.size(); ++i) {
      if (parts[i] != parts[i - 1] + 1) return std::nullopt;
    }
    starts.push_back(!parts.empty() ? parts[0] : starts.empty() ? 0 : starts.back());
  }
  return ascending_order(starts);
}

// Moves a transpose past a reshape, such as one that flattens pixels, splits channels into heads or anchors, or
// shuffles channels.
Replacement sink_transpose_past_reshape(Rewriter& graph, const GraphNode& node) {
  const GraphNode& inner = graph[node.inputs[0]];
  const int rank = node.shape().rank();
  if (!inner.is(Prim::Transpose) || rank < 3 || node.dtype() != inner.dtype() || node.type.elements() <= 1 ||
      graph.is_constant(node.inputs[0])) {
    return std::nullopt;
  }
  const std::optional<AxisFactors> factors = common_factors(inner, node.shape());
  if (!factors) return std::nullopt;
  std::optional<Ints> order;
  if (factors->of_axis[1].contains(factors->sizes.rank() - 1)) {
    order = Ints::sequence(rank);
    std::rotate(order->begin() + 1, order->begin() + 2, order->end());
  } else if (leaves_channels_last(graph, inner)) {
    order = stored_order(*factors);
  }
  if (!order) return std::nullopt;
  Ints shuffle;
  Shape stored;
  for (const std::int64_t axis : *order) {
    for (const std::int64_t factor : factors->of_axis[axis]) shuffle.push_back(factor);
    stored.push_back(node.shape()[axis]);
  }
  ValueId x = inner.inputs[0];
  if (!keeps_order(factors->sizes, shuffle)) x = graph.transpose(graph.reshape(x, factors->sizes), shuffle);
  return graph.transpose(graph.reshape(x, stored), inverse_of(*order));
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
    {"swap_product_operands", Prim::Transpose, swap_product_operands},
    {"transpose_before_pad", Prim::Transpose, transpose_before_pad},
    {"sink_transpose", Prim::Unary, sink_transpose},
    {"sink_transpose", Prim::Binary, sink_transpose},
    {"sink_transpose", Prim::Cast, sink_transpose},
    {"sink_transpose", Prim::Slice, sink_transpose},
    {"sink_transpose", Prim::Pad, sink_transpose},
    {"sink_transpose", Prim::Concat, sink_transpose},
    {"sink_transpose", Prim::Reduce, sink_transpose},
};

constexpr Rule kChannelsFirstRules[] = {
    {"sink_transpose", Prim::Unary, sink_transpose, true},
    {"sink_transpose", Prim::Binary, sink_larger_transpose, true},
    {"sink_transpose", Prim::Compare, sink_larger_transpose, true},
    {"sink_transpose", Prim::Select, sink_larger_transpose, true},
    {"sink_transpose", Prim::Cast, sink_transpose, true},
    {"sink_transpose", Prim::Reshape, sink_transpose_past_reshape, true},
    {"merge_transposes", Prim::Transpose, merge_transposes, true},
    {"transpose_as_reshape", Prim::Transpose, transpose_as_reshape, true},
    {"sink_transpose", Prim::Broadcast, sink_transpose, true},
    {"sink_transpose", Prim::Slice, sink_transpose, true},
    {"sink_transpose", Prim::Pad, sink_transpose, true},
    {"sink_transpose", Prim::Concat, sink_larger_transpose, true},
    {"sink_transpose", Prim::Reduce, sink_transpose, true},
    {"sink_transpose", Prim::ArgReduce, sink_transpose, true},
};
static_assert(std::ranges::is_sorted(kChannelsFirstRules, {}, &Rule::root));

}  // namespace

std::span<const Rule> transpose_rules() { return kTransposeRules; }
std::span<const Rule> channels_first_rules() { return kChannelsFirstRules; }

bool has_channels_first_images(const Graph& graph) {
  bool sequences = false, convolves = false;
  for (const GraphNode& node : graph.nodes) {
    convolves = convolves || node.is(PrimKind::Convolution);
    if (!puts_channels_first(node) || graph[node.inputs[0]].is(Prim::Constant)) continue;
    if (node.shape().rank() > 3) return true;
    sequences = true;
  }
  return sequences && convolves;
}

}  // namespace weft::plan
