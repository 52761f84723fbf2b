#include <cmath>

#include "converter/tfjs_ops.h"
#include "core/check.h"
#include "weft/ops/reduce.h"

namespace weft::converter {
namespace {

bool lie_below(const Value& indices, const Size& count) {
  if (indices.limit) return (count - *indices.limit).least() >= 0;
  const Tensor& known = indices.constant;
  return known.defined() && min(known).item<std::int32_t>() >= 0 && max(known).item<std::int32_t>() < count.least();
}

Value is_inside(Builder& graph, const Value& indices, const Size& count) {
  return apply(graph, "LogicalAnd",
               {compare(graph, CompareOp::GreaterEqual, indices, graph.size(0)),
                compare(graph, CompareOp::Less, indices, graph.size(count))});
}

/// TF.js scatters only sums and assignments. Here, each update meets each position.
Value scatter_densely(Builder& graph, ScatterOp op, const Value& base, const Value& indices, const Value& updates) {
  const Sizes& from = updates.shape;
  const Value hits = compare(graph, CompareOp::Equal, reshape(graph, indices, {from[0], 1, from[2], 1, 1}),
                             reshape(graph, iota(graph, base.shape[2]), {base.shape[2], 1}));
  const double neutral = op == ScatterOp::Mul ? 1 : op == ScatterOp::Max ? -INFINITY : INFINITY;
  const Value terms = select(graph, hits, reshape(graph, updates, {from[0], from[1], from[2], 1, from[3]}),
                             number(neutral, base.dtype));
  const auto [over, onto] = op == ScatterOp::Mul   ? std::pair(ReduceOp::Prod, BinaryOp::Mul)
                            : op == ScatterOp::Max ? std::pair(ReduceOp::Max, BinaryOp::Max)
                                                   : std::pair(ReduceOp::Min, BinaryOp::Min);
  return binary(graph, onto, base, reshape(graph, reduce(graph, over, terms, 2), base.shape));
}

}  // namespace

Value gather_strings(Builder& graph, const Value& x, const Value& indices) {
  const Size count = product(indices.shape);
  return reshape(graph, graph.add("GatherNd", {x, reshape(graph, indices, {count, 1})}, x.dtype, {count}),
                 indices.shape);
}

Value gather(Builder& graph, const Value& x, const Value& indices) {
  const Size &batch = x.shape[0], &count = x.shape[2], &picks = indices.shape[1];
  const Sizes shape = {batch, x.shape[1], picks, x.shape[3]};
  if (x.dtype == DType::String) {
    if (product(x.shape) != count) fail("TF.js gathers strings only from a vector");
    const Value table = concat(graph, {reshape(graph, x, {count}), constant(tensor({std::string()}))}, 0);
    const Value places = select(graph, is_inside(graph, indices, count), indices, graph.size(count));
    return reshape(graph, gather_strings(graph, table, places), shape);
  }
  // TF.js throws for an index outside the axis.
  if (!lie_below(indices, count)) {
    const Value inside = is_inside(graph, indices, count);
    Value safe = select(graph, inside, indices, graph.size(0));
    safe.limit = count;
    return select(graph, reshape(graph, inside, {batch, 1, picks, 1}), gather(graph, x, safe), number(0, x.dtype));
  }
  if (batch != 1)
    return graph.add("GatherV2", {x, indices, graph.size(2)}, x.dtype, shape, {int_attr("batch_dims", 1)});
  const Value flat = reshape(graph, indices, {picks});
  if (x.shape[1] != 1) return graph.add("GatherV2", {x, flat, graph.size(2)}, x.dtype, shape);
  const Value table = reshape(graph, x, {count, x.shape[3]});
  return reshape(graph, graph.add("GatherV2", {table, flat, graph.size(0)}, x.dtype, {picks, x.shape[3]}), shape);
}

Value scatter(Builder& graph, ScatterOp op, const Value& base, const Value& indices, const Value& updates) {
  if (base.dtype == DType::String) fail("TF.js cannot scatter strings");
  if (op != ScatterOp::Add && op != ScatterOp::Assign) return scatter_densely(graph, op, base, indices, updates);
  const Size &batch = base.shape[0], &outer = base.shape[1], &count = base.shape[2], &inner = base.shape[3];
  const Size rows = batch * count, width = outer * inner;
  const auto as_rows = [&](const Value& x) {
    return reshape(graph, outer == 1 ? x : transpose(graph, x, {0, 2, 1, 3}), {batch * x.shape[2], width});
  };
  // One more row takes the updates that are to be dropped. It also makes a copy, which TF.js then overwrites.
  const Value room = pad(graph, as_rows(base), number(0, base.dtype), {0, 0}, {rows + 1, width});
  const Value starts = apply(graph, "Mul", {reshape(graph, iota(graph, batch), {batch, 1}), graph.size(count)});
  const Value targets = reshape(
      graph,
      select(graph, is_inside(graph, indices, count), apply(graph, "AddV2", {indices, starts}), graph.size(rows)),
      {batch * indices.shape[1], 1});
  const Value updated =
      op == ScatterOp::Assign
          ? graph.add("TensorScatterUpdate", {room, targets, as_rows(updates)}, base.dtype, room.shape)
          : apply(graph, "AddV2",
                  {room, graph.add("ScatterNd", {targets, as_rows(updates), graph.sizes(room.shape)}, base.dtype,
                                   room.shape)});
  const Value kept = slice_axis(graph, updated, 0, 0, rows);
  if (outer == 1) return reshape(graph, kept, base.shape);
  return transpose(graph, reshape(graph, kept, {batch, count, outer, inner}), {0, 2, 1, 3});
}

Value reduce(Builder& graph, ReduceOp op, const Value& x, const Ints& axes) {
  Sizes shape = x.shape;
  for (const std::int64_t axis : axes) shape[axis] = 1;
  const bool is_logical = x.dtype == DType::Bool;
  const char* name = op == ReduceOp::Mean   ? "Mean"
                     : op == ReduceOp::Sum  ? (is_logical ? "Any" : "Sum")
                     : op == ReduceOp::Prod ? (is_logical ? "All" : "Prod")
                     : op == ReduceOp::Max  ? (is_logical ? "Any" : "Max")
                                            : (is_logical ? "All" : "Min");
  return graph.add(name, {x, graph.sizes(sizes_of(axes))}, x.dtype, shape, {bool_attr("keep_dims", true)});
}

Value normalize(Builder& graph, const Value& x, float epsilon) {
  const int last = x.rank() - 1;
  const Value centred = apply(graph, "Sub", {x, reduce(graph, ReduceOp::Mean, x, last)});
  const Value variance = reduce(graph, ReduceOp::Mean, apply(graph, "Square", {centred}), last);
  const Value padded = apply(graph, "AddV2", {variance, number(epsilon, x.dtype)});
  return apply(graph, "Mul", {centred, apply(graph, "Rsqrt", {padded})});
}

Value matmul(Builder& graph, const MatMulAttrs& attrs, Value a, Value b, const Sizes& shape) {
  if (shape.size() == 2) {
    return graph.add("MatMul", {a, b}, a.dtype, shape,
                     {bool_attr("transpose_a", attrs.transpose_a), bool_attr("transpose_b", attrs.transpose_b)});
  }
  // TF.js broadcasts rightly only where an operand is one matrix.
  for (Value* operand : {&a, &b}) {
    if (product(std::span(operand->shape).first(shape.size() - 2)) == 1) continue;
    Sizes whole = shape;
    std::copy(operand->shape.end() - 2, operand->shape.end(), whole.end() - 2);
    *operand = broadcast(graph, *operand, whole);
  }
  return graph.add("BatchMatMulV2", {a, b}, a.dtype, shape,
                   {bool_attr("adj_x", attrs.transpose_a), bool_attr("adj_y", attrs.transpose_b)});
}

Value fft(Builder& graph, const Value& pairs, bool inverse) {
  const Sizes shape = {pairs.shape[0], pairs.shape[1]};
  const auto part = [&](int index) { return reshape(graph, slice_axis(graph, pairs, 2, index, 1), shape); };
  const Value signal = graph.add("Complex", {part(0), part(1)}, DType::Complex64, shape);
  const Value spectrum = graph.add(inverse ? "IFFT" : "FFT", {signal}, DType::Complex64, shape);
  return graph.add(
      "Pack",
      {graph.add("Real", {spectrum}, DType::Float32, shape), graph.add("Imag", {spectrum}, DType::Float32, shape)},
      DType::Float32, pairs.shape, {int_attr("N", 2), int_attr("axis", 2)});
}

}  // namespace weft::converter
