// Rules that look through a concatenation or a padding to its parts.
#include "plan/rewriter.h"

namespace weft::plan {
namespace {

constexpr std::size_t kMostPartsToVisit = 16;

Replacement flatten_concat(Rewriter& graph, const GraphNode& node) {
  std::vector<ValueId> parts;
  for (const ValueId input : node.inputs) {
    const GraphNode* inner = graph.sole_use_of(input, Prim::Concat);
    if (inner != nullptr && inner->attrs == node.attrs && inner->inputs.size() <= kMostPartsToVisit) {
      parts.insert(parts.end(), inner->inputs.begin(), inner->inputs.end());
    } else if (graph[input].type.elements() > 0) {
      parts.push_back(input);
    }
  }
  if (parts == node.inputs) return std::nullopt;
  return graph.emit(node, std::move(parts));
}

// Rewrites a stack along the first axis as a reshaped concatenation. A stack and a concatenation of the same parts then
// merge into one node, as in the gradients of a recurrent layer's two weights.
Replacement stack_as_concat(Rewriter& graph, const GraphNode& node) {
  const Shape part = node.shape().drop_first(1);
  if (node.as<AxisAttrs>().axis != 0 || part.rank() == 0 || node.shape()[0] != std::ssize(node.inputs))
    return std::nullopt;
  std::vector<ValueId> parts;
  for (const ValueId input : node.inputs) {
    if (!graph[input].is(Prim::Reshape) || graph[graph[input].inputs[0]].type != TensorType{part, node.dtype()})
      return std::nullopt;
    parts.push_back(graph[input].inputs[0]);
  }
  const TensorType type{part.with(0, part[0] * node.shape()[0]), node.dtype()};
  return graph.reshape(graph.emit({Prim::Concat, type, node.attrs}, std::move(parts)), node.shape());
}

// A slice that lies within one part of a concatenation reads that part.
Replacement slice_concat_part(Rewriter& graph, const GraphNode& node) {
  const GraphNode& whole = graph[node.inputs[0]];
  if (!whole.is(Prim::Concat)) return std::nullopt;
  const int axis = whole.as<AxisAttrs>().axis;
  SliceAttrs attrs = node.as<SliceAttrs>();
  if (attrs.step[axis] != 1) return std::nullopt;
  for (const ValueId part : whole.inputs) {
    if (attrs.begin[axis] < 0) break;
    if (attrs.begin[axis] + node.shape()[axis] <= graph.shape(part)[axis])
      return graph.emit({Prim::Slice, node.type, attrs}, {part});
    attrs.begin[axis] -= graph.shape(part)[axis];
  }
  return std::nullopt;
}

// Whether the step that makes a value could go on to do more to it, at no cost in memory traffic.
bool can_take_more_work(const Rewriter& graph, ValueId id) {
  const GraphNode& node = graph[id];
  return graph.has_one_use(id) && (node.is_elementwise() || traits_of(node.prim).takes_epilogue);
}

Replacement activate_concat_parts(Rewriter& graph, const GraphNode& node) {
  const GraphNode* whole = graph.sole_use_of(node.inputs[0], Prim::Concat);
  if (whole == nullptr || whole->inputs.size() > kMostPartsToVisit ||
      !std::all_of(whole->inputs.begin(), whole->inputs.end(),
                   [&](ValueId part) { return can_take_more_work(graph, part); })) {
    return std::nullopt;
  }
  std::vector<ValueId> parts;
  for (const ValueId part : whole->inputs) parts.push_back(graph.unary(node.as<UnaryAttrs>(), part));
  return graph.emit(*whole, std::move(parts));
}

// Crops the parts instead of the concatenation, if at least half of them are pads or slices, which absorb the crop at
// no cost.
Replacement crop_concat_parts(Rewriter& graph, const GraphNode& node) {
  const GraphNode* whole = graph.sole_use_of(node.inputs[0], Prim::Concat);
  if (whole == nullptr || whole->inputs.size() > kMostPartsToVisit) return std::nullopt;
  const int axis = whole->as<AxisAttrs>().axis;
  const auto is_copy = [&](ValueId part) {
    return graph.sole_use_of(part, Prim::Pad) != nullptr || graph.sole_use_of(part, Prim::Slice) != nullptr;
  };
  if (node.shape()[axis] != whole->shape()[axis] || node.as<SliceAttrs>().step[axis] != 1 ||
      2 * std::count_if(whole->inputs.begin(), whole->inputs.end(), is_copy) < std::ssize(whole->inputs)) {
    return std::nullopt;
  }
  std::vector<ValueId> parts;
  for (const ValueId part : whole->inputs) {
    const TensorType type{node.shape().with(axis, graph.shape(part)[axis]), node.dtype()};
    if (type.elements() > 0) parts.push_back(graph.emit({Prim::Slice, type, node.attrs}, {part}));
  }
  return graph.emit({Prim::Concat, node.type, whole->attrs}, std::move(parts));
}

// Turns a crop of a padding into a padding of a crop, so that nothing is copied only to be cut off.
Replacement crop_before_pad(Rewriter& graph, const GraphNode& node) {
  const GraphNode* pad = graph.sole_use_of(node.inputs[0], Prim::Pad);
  const Ints ones = Ints::filled(node.shape().size(), 1);
  if (pad == nullptr || pad->as<PadAttrs>().step != ones || node.as<SliceAttrs>().step != ones) return std::nullopt;
  Shape kept = graph.shape(pad->inputs[0]);
  Ints from = ones, to = ones;
  for (int axis = 0; axis < kept.rank(); ++axis) {
    const std::int64_t shift = pad->as<PadAttrs>().begin[axis] - node.as<SliceAttrs>().begin[axis];
    from[axis] = std::max<std::int64_t>(-shift, 0);
    to[axis] = std::max<std::int64_t>(shift, 0);
    kept[axis] = std::min(kept[axis] - from[axis], node.shape()[axis] - to[axis]);
    if (kept[axis] <= 0) return std::nullopt;
  }
  const ValueId part = graph.emit({Prim::Slice, {kept, node.dtype()}, SliceAttrs{from, ones}}, {pad->inputs[0]});
  return graph.emit({Prim::Pad, node.type, PadAttrs{to, ones}}, {part, pad->inputs[1]});
}

constexpr Rule kConcatenationRules[] = {
    {"flatten_concat", Prim::Concat, flatten_concat},
    {"stack_as_concat", Prim::Concat, stack_as_concat},
    {"slice_concat_part", Prim::Slice, slice_concat_part},
    {"activate_concat_parts", Prim::Unary, activate_concat_parts},
    {"crop_concat_parts", Prim::Slice, crop_concat_parts},
    {"crop_before_pad", Prim::Slice, crop_before_pad},
};

}  // namespace

std::span<const Rule> concatenation_rules() { return kConcatenationRules; }

}  // namespace weft::plan
