#include "plan/access.h"

namespace weft::plan {
namespace {

// Axes of size 1 get the stride 0, so that two loads of the same elements have equal strides.
Load dense_load(ValueId value, const TensorType& type) {
  return {value, type.dtype, 0, broadcast_strides(type.shape, type.shape)};
}

Load broadcast_load(Load load, const Shape& target) {
  while (load.strides.size() < target.size()) load.strides.insert(0, 0);
  return load;
}

bool has_unit_inner_stride(const Load& load, const Shape& shape) {
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    if (shape[axis] > 1) return load.strides[axis] == 0 || load.strides[axis] == 1;
  }
  return true;
}

}  // namespace

Load apply_view(const GraphNode& node, Load load) {
  if (node.is(Prim::Broadcast)) return broadcast_load(std::move(load), node.shape());
  const Ints source = load.strides;
  for (int axis = 0; axis < node.shape().rank(); ++axis) {
    if (node.is(Prim::Transpose)) {
      load.strides[axis] = source[node.as<TransposeAttrs>().permutation[axis]];
    } else {
      load.offset += node.as<SliceAttrs>().begin[axis] * source[axis];
      load.strides[axis] = node.shape()[axis] == 1 ? 0 : source[axis] * node.as<SliceAttrs>().step[axis];
    }
  }
  return load;
}

std::optional<Ints> restride(const Shape& shape, const Ints& strides, const Shape& target) {
  if (shape == target) return strides;
  if (shape.elements() != target.elements()) return std::nullopt;
  Ints result = Ints::filled(target.size(), 0);
  // From the inside out: `left` elements of the source are yet to be covered, evenly spaced by `stride`.
  std::int64_t left = 1;
  std::int64_t stride = 0;
  int next = shape.rank() - 1;
  for (int axis = target.rank() - 1; axis >= 0; --axis) {
    if (target[axis] == 1) continue;
    for (; left % target[axis] != 0; left *= shape[next--]) {
      if (left == 1) stride = strides[next];
      if (shape[next] != 1 && strides[next] != stride * left) return std::nullopt;
    }
    result[axis] = stride;
    stride *= target[axis];
    left /= target[axis];
  }
  return result;
}

AccessMap::AccessMap(const Graph& graph, const FusionPolicy& policy)
    : storage(graph.nodes.size()),
      roles(graph.nodes.size(), Role::Unneeded),
      operands(graph.nodes.size()),
      readers(graph.nodes.size()),
      is_output(graph.nodes.size()) {
  std::vector<Load> views(graph.nodes.size());
  for (ValueId id = 0; id < graph.size(); ++id) {
    const GraphNode& node = graph[id];
    storage[id] = node.is(Prim::Reshape) ? storage[node.inputs[0]] : id;
    views[id] = dense_load(storage[id], node.type);
    if (node.is_leaf()) continue;
    if (node.is(Prim::Reshape)) {
      const Load& source = views[node.inputs[0]];
      if (source.dtype != node.dtype()) continue;
      if (auto strides = restride(graph[node.inputs[0]].shape(), source.strides, node.shape())) {
        views[id] = {source.value, source.dtype, source.offset, std::move(*strides)};
      }
      continue;
    }
    operands[id].reserve(node.inputs.size());
    if (node.is_elementwise() && !graph.touches_extended(id)) {
      roles[id] = Role::Elementwise;
      const Ints dense = views[id].strides;
      for (const ValueId input : node.inputs) {
        Load load = broadcast_load(views[input], node.shape());
        const bool aligned = load.offset == 0 && load.strides == dense && graph[load.value].dtype() == load.dtype &&
                             graph[load.value].type.elements() == node.type.elements();
        operands[id].push_back({std::move(load), aligned});
      }
      continue;
    }
    if (node.is(PrimKind::View) && is_native(node.dtype())) {
      Load load = apply_view(node, views[node.inputs[0]]);
      if (policy.strided_inner_loads || has_unit_inner_stride(load, node.shape())) {
        roles[id] = Role::Copy;
        if (policy.fuse) views[id] = load;
        operands[id].push_back({std::move(load)});
        continue;
      }
    }
    roles[id] = Role::Anchor;
    for (const ValueId input : node.inputs) {
      const TensorType& type = graph[input].type;
      if (!traits_of(node.prim).reads_views) {
        operands[id].push_back({{storage[input], type.dtype, 0, {}}});
      } else {
        const bool has_dense_rows = type.shape.back() == 1 || views[input].strides.back() == 1;
        operands[id].push_back({has_dense_rows ? views[input] : dense_load(storage[input], type)});
      }
    }
  }

  std::vector<bool> needed(graph.nodes.size());
  for (const ValueId output : graph.outputs) needed[storage[output]] = is_output[storage[output]] = true;
  for (ValueId id = graph.size(); id-- > 0;) {
    if (!needed[id]) {
      roles[id] = Role::Unneeded;
      operands[id].clear();
    }
    for (const Access& operand : operands[id]) needed[operand.load.value] = true;
  }
  for (ValueId id = 0; id < graph.size(); ++id) {
    for (const Access& operand : operands[id]) readers[operand.load.value].push_back(id);
  }
}

}  // namespace weft::plan
