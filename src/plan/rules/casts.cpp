// Rules that keep values in a native dtype where they provably fit, such as the positions that a graph asks for as
// int64.
#include "core/numbers.h"
#include "plan/rewriter.h"

namespace weft::plan {
namespace {

bool only_widens(const Rewriter& graph, const GraphNode& node) {
  return node.is(Prim::Cast) && is_widening(graph[node.inputs[0]].dtype(), node.dtype());
}

// On a device without 8-bit types, a cast to int8 or uint8 and back would run on the host. Masking the low bits of an
// int32 gives the same values on the device.
Replacement through_bytes(Rewriter& graph, const GraphNode& node) {
  const GraphNode& bytes = graph[node.inputs[0]];
  if (!bytes.is(Prim::Cast) || (bytes.dtype() != DType::Int8 && bytes.dtype() != DType::UInt8)) return std::nullopt;
  if (is_extended(node.dtype()) || is_extended(graph[bytes.inputs[0]].dtype())) return std::nullopt;
  const auto cast = [&](ValueId x, DType dtype) {
    return graph[x].dtype() == dtype ? x : graph.emit({Prim::Cast, {node.shape(), dtype}}, {x});
  };
  const auto apply = [&](BinaryOp op, ValueId x, std::int32_t operand) {
    const ValueId constant = graph.constant({{}, DType::Int32}, Buffer::copy_of(&operand, sizeof operand));
    return graph.emit({Prim::Binary, {node.shape(), DType::Int32}, op}, {x, constant});
  };
  const ValueId low = apply(BinaryOp::And, cast(bytes.inputs[0], DType::Int32), 255);
  return cast(bytes.dtype() == DType::UInt8 ? low : apply(BinaryOp::Sub, apply(BinaryOp::Xor, low, 128), 128),
              node.dtype());
}

// On a device without 8-bit types, an IntegerMatMul takes its computed left operand and that operand's zero point as
// int32.
Replacement widen_computed_codes(Rewriter& graph, const GraphNode& node) {
  const ValueId codes = node.inputs[0];
  if (graph.options().backend.extended_dtypes || !graph[codes].is(Prim::Cast) || !is_extended(graph[codes].dtype()) ||
      graph.is_constant(codes)) {
    return std::nullopt;
  }
  std::vector<ValueId> inputs = node.inputs;
  for (const int i : {0, 2}) inputs[i] = graph.emit({Prim::Cast, {graph.shape(inputs[i]), DType::Int32}}, {inputs[i]});
  return graph.emit(node, std::move(inputs));
}

Replacement merge_casts(Rewriter& graph, const GraphNode& node) {
  if (!graph.options().backend.extended_dtypes) {
    if (const Replacement native = through_bytes(graph, node)) return native;
  }
  const GraphNode& inner = graph[node.inputs[0]];
  if (!only_widens(graph, inner)) return std::nullopt;
  return graph[inner.inputs[0]].dtype() == node.dtype() ? inner.inputs[0] : graph.emit(node, inner.inputs);
}

Replacement sink_widening(Rewriter& graph, const GraphNode& node) {
  const GraphNode& widened = graph[node.inputs[0]];
  if (!is_extended(node.dtype()) || !only_widens(graph, widened) || graph.is_constant(node.inputs[0])) {
    return std::nullopt;
  }
  GraphNode moved = node;
  moved.inputs[0] = widened.inputs[0];
  moved.type.dtype = graph[moved.inputs[0]].dtype();
  return graph.emit({Prim::Cast, node.type}, {graph.emit(moved, moved.inputs)});
}

constexpr Rule kCastRules[] = {
    {"merge_casts", Prim::IntegerMatMul, widen_computed_codes, true},
    {"merge_casts", Prim::Cast, merge_casts, true},
    {"sink_widening", Prim::Reshape, sink_widening, true},
    {"sink_widening", Prim::Transpose, sink_widening, true},
    {"sink_widening", Prim::Broadcast, sink_widening, true},
    {"sink_widening", Prim::Slice, sink_widening, true},
    {"sink_widening", Prim::Gather, sink_widening, true},
};

}  // namespace

std::span<const Rule> cast_rules() { return kCastRules; }

}  // namespace weft::plan
