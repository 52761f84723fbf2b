// Rules that leave quantized weights as small in memory as they are in their file.
#include "core/quantized.h"
#include "core/rounding.h"
#include "plan/rewriter.h"

namespace weft::plan {
namespace {

/// The operands of a Dequantize.
struct QuantizedOperands {
  Shape shape;
  BlockFormat format;
  ValueId codes;
  ValueId scales;
  ValueId zero_points;
};

std::optional<QuantizedOperands> quantized_in_file(Rewriter& graph, const Buffer& weights) {
  const auto source = std::dynamic_pointer_cast<const QuantizedSource>(weights.source());
  if (source == nullptr) return std::nullopt;
  const QuantizedMatrix& matrix = source->matrix();
  return QuantizedOperands{matrix.shape, matrix.format, graph.constant(matrix.codes_type(), matrix.codes),
                           graph.constant(matrix.scales_type(), matrix.scales), graph.constant(matrix.zero_point)};
}

// (cast(codes) - zero points) * scales, where those two are for all, for each row or for each column.
std::optional<QuantizedOperands> quantized_by_ops(Rewriter& graph, ValueId id) {
  const Shape& shape = graph.shape(id);
  const auto peel = [&](BinaryOp op) {
    if (!graph[id].is(op)) return kNoValue;
    return graph[std::exchange(id, graph[id].inputs[0])].inputs[1];
  };
  ValueId scales = peel(BinaryOp::Mul), zero_points = peel(BinaryOp::Sub);
  if (shape.rank() != 2 || !graph[id].is(Prim::Cast) || graph.shape(id) != shape) return std::nullopt;
  const ValueId codes = graph[id].inputs[0];
  const DType dtype = graph[codes].dtype();
  if (dtype != DType::Int8 && dtype != DType::UInt8 && dtype != DType::Float16) return std::nullopt;
  if (dtype == DType::Float16 && zero_points != kNoValue) return std::nullopt;
  if (scales == kNoValue) scales = graph.constant(1);
  if (zero_points == kNoValue) zero_points = graph.constant(0);
  const Shape blocks = Shape(Ints::filled(2 - graph.shape(scales).size(), 1)).append(graph.shape(scales));
  if (blocks == shape || (graph[zero_points].type.elements() > 1 && graph.shape(zero_points) != graph.shape(scales)))
    return std::nullopt;
  const BlockFormat format{8 * static_cast<int>(element_bytes(dtype)), shape[0] / blocks[0], shape[1] / blocks[1]};
  return QuantizedOperands{shape, format, codes, scales, zero_points};
}

std::optional<QuantizedOperands> as_quantized(Rewriter& graph, ValueId id) {
  const GraphNode& node = graph[id];
  if (!graph.options().backend.composites.has(Prim::QuantizedMatMul) || !graph.is_constant(id) ||
      node.dtype() != DType::Float32)
    return std::nullopt;
  if (node.is(Prim::Dequantize))
    return QuantizedOperands{node.shape(), node.as<BlockFormat>(), node.inputs[0], node.inputs[1], node.inputs[2]};
  if (node.type.elements() < kLeastQuantizedWeights) return std::nullopt;
  return node.is(Prim::Constant) ? quantized_in_file(graph, *node.constant) : quantized_by_ops(graph, id);
}

Replacement multiply_quantized(Rewriter& graph, const GraphNode& node) {
  const MatMulAttrs& attrs = node.as<MatMulAttrs>();
  const Shape& right = graph.shape(node.inputs[1]);
  if (attrs.transpose_a || !graph.is_constant(node.inputs[1])) return std::nullopt;
  ValueId weights = before_reshape(graph, node.inputs[1]);
  const bool is_flipped = graph[weights].is(Prim::Transpose) && graph.shape(weights).rank() == 2;
  if (is_flipped) weights = before_reshape(graph, graph[weights].inputs[0]);
  const std::optional<QuantizedOperands> quantized = as_quantized(graph, weights);
  if (!quantized || quantized->shape.elements() != right.elements() || quantized->shape[is_flipped] != right.dim(-2) ||
      quantized->shape[!is_flipped] != right.dim(-1) || quantized->format.bits < 4) {
    return std::nullopt;
  }
  const bool transposed = attrs.transpose_b != is_flipped;
  const std::int64_t block = transposed ? quantized->format.block_columns : quantized->format.block_rows;
  if (block % 8 != 0 && block < quantized->shape[transposed]) return std::nullopt;
  return graph.emit({Prim::QuantizedMatMul, node.type, QuantizedMatMulAttrs{quantized->format, transposed}},
                    {node.inputs[0], quantized->codes, quantized->scales, quantized->zero_points});
}

// The rows of an embedding are widened after they have been picked.
Replacement gather_quantized(Rewriter& graph, const GraphNode& node) {
  const Shape& table = graph.shape(node.inputs[0]);
  const ValueId indices = node.inputs[1];
  if (table[0] * table[1] != 1 || table[2] > INT32_MAX || graph.is_constant(indices)) return std::nullopt;
  const std::optional<QuantizedOperands> quantized = as_quantized(graph, before_reshape(graph, node.inputs[0]));
  if (!quantized || quantized->shape != table.drop_first(2) || table[3] * quantized->format.bits % 8 != 0)
    return std::nullopt;
  const auto integer = [&](std::int64_t value) {
    const auto narrow = static_cast<std::int32_t>(value);
    return graph.constant({{}, DType::Int32}, Buffer::copy_of(&narrow, sizeof narrow));
  };
  const std::int64_t count = node.shape()[2], block = std::min(quantized->format.block_rows, table[2]);
  const auto pick = [&](ValueId x, std::int64_t rows, ValueId positions) {
    const Shape shape{1, 1, rows, graph[x].type.elements() / rows};
    return graph.emit({Prim::Gather, {shape.with(2, count), graph[x].dtype()}}, {graph.reshape(x, shape), positions});
  };
  // An index outside the table must find no scale, so that its row is zero.
  const ValueId inside =
      graph.emit({Prim::Compare, {graph.shape(indices), DType::Bool}, CompareOp::Less}, {indices, integer(table[2])});
  const ValueId blocks = graph.emit({Prim::Select, graph[indices].type},
                                    {inside, graph.binary(BinaryOp::FloorDiv, indices, integer(block)), integer(-1)});
  const auto for_rows = [&](ValueId x) { return pick(x, ceil_div(table[2], block), blocks); };
  BlockFormat format = quantized->format;
  format.block_rows = 1;
  const bool has_one_zero = graph[quantized->zero_points].type.elements() == 1;
  const ValueId rows = graph.emit({Prim::Dequantize, {{count, table[3]}}, format},
                                  {pick(quantized->codes, table[2], indices), for_rows(quantized->scales),
                                   has_one_zero ? quantized->zero_points : for_rows(quantized->zero_points)});
  return graph.reshape(rows, node.shape());
}

// Merges a cast to float32 into the IntegerMatMul before it, so that the scales and the bias that follow can be its
// epilogue.
Replacement integer_sums_as_floats(Rewriter& graph, const GraphNode& node) {
  const GraphNode* product = graph.sole_use_of(node.inputs[0], Prim::IntegerMatMul);
  // A GPU needs no such rule, as its epilogues can hold the cast.
  if (product == nullptr || node.dtype() != DType::Float32 || !graph.options().backend.extended_dtypes)
    return std::nullopt;
  return graph.emit({Prim::IntegerMatMul, node.type}, product->inputs);
}

constexpr Rule kQuantizationRules[] = {
    {"integer_sums_as_floats", Prim::Cast, integer_sums_as_floats},
    {"gather_quantized", Prim::Gather, gather_quantized},
    {"multiply_quantized", Prim::MatMul, multiply_quantized},
};

}  // namespace

std::span<const Rule> quantization_rules() { return kQuantizationRules; }

}  // namespace weft::plan
