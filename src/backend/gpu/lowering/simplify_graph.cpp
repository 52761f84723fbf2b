#include <cmath>
#include <limits>

#include "backend/gpu/lowering/passes.h"
#include "plan/constants.h"
#include "plan/rewriter.h"

namespace weft::gpu {
namespace {

// What a node gives where it has no elements to work on.
double empty_value(const GraphNode& node) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (node.is(Prim::Pool)) {
    const PoolOp op = node.as<PoolAttrs>().op;
    return op == PoolOp::Max ? -kInfinity : op == PoolOp::ArgMax ? -1 : 0;
  }
  if (node.is(ReduceOp::Max)) return node.dtype() == DType::Bool ? 0 : -kInfinity;
  return node.is(ReduceOp::Min) ? kInfinity : node.is(ReduceOp::Mean) ? std::nan("") : node.is(ReduceOp::Prod) ? 1 : 0;
}

// Complex values are only ever moved, so each can be a pair of floats along a new last axis.
void split_complex_values(Graph& graph) {
  const auto whole_axis = [](auto attrs) {
    attrs.begin.push_back(0);
    attrs.step.push_back(1);
    return attrs;
  };
  for (GraphNode& node : graph.nodes) {
    if (node.dtype() != DType::Complex64) continue;
    if (node.is(Prim::Slice)) node.attrs = whole_axis(node.as<SliceAttrs>());
    if (node.is(Prim::Pad)) node.attrs = whole_axis(node.as<PadAttrs>());
    if (node.is(Prim::Transpose)) {
      node.attrs = TransposeAttrs{Shape(node.as<TransposeAttrs>().permutation).append({node.shape().rank()})};
    }
    node.type = {node.shape().append({2}), DType::Float32};
  }
}

class GraphSimplifier {
 public:
  explicit GraphSimplifier(Graph& graph) : graph_(graph) {}

  ValueId simplify(GraphNode& node) {
    const auto is_empty = [&](ValueId input) { return graph_[input].type.elements() == 0; };
    if (node.is(Prim::Concat)) std::erase_if(node.inputs, is_empty);
    if (node.is(Prim::Concat) && node.inputs.size() == 1) return node.inputs[0];
    if (!node.is(Prim::Host) && std::any_of(node.inputs.begin(), node.inputs.end(), is_empty))
      return without_work(node);
    if (node.is(Prim::Softmax) || node.is(Prim::LogSoftmax)) return softmax(node);
    if (node.is(Prim::Normalize)) return normalize(node);
    if (node.is(Prim::ArgReduce)) return position_of_best(node);
    if (node.is(PrimKind::Convolution)) return pointwise_as_product(node);
    return node.is(Prim::MatMul) ? fold_batch_into_rows(node) : kNoValue;
  }

 private:
  ValueId scalar(float value) { return graph_.add_constant({}, Buffer::copy_of(&value, sizeof value)); }
  ValueId map(UnaryOp op, ValueId x) { return graph_.add({Prim::Unary, graph_[x].type, UnaryAttrs{op}}, {x}); }
  ValueId zip(BinaryOp op, ValueId a, ValueId b) { return graph_.add({Prim::Binary, graph_[a].type, op}, {a, b}); }
  ValueId reshape(ValueId x, const Shape& shape) {
    return graph_.add({Prim::Reshape, {shape, graph_[x].dtype()}}, {x});
  }
  ValueId as_rows(ValueId x) {
    return reshape(x, {graph_[x].shape().drop_last(1).elements(), graph_[x].shape().back()});
  }
  ValueId along_rows(ReduceOp op, ValueId x) {
    const Shape shape = graph_[x].shape();
    return graph_.add({Prim::Reduce, {shape.with(-1, 1)}, ReduceAttrs{op, shape.rank() - 1}}, {x});
  }

  ValueId without_work(const GraphNode& node) {
    if (node.is(Prim::Scatter)) return node.inputs[0];
    if (node.is(Prim::Pad)) return graph_.add({Prim::Broadcast, node.type}, {node.inputs[1]});
    const ValueId fill = graph_.add({Prim::Cast, {{}, node.dtype()}}, {scalar(static_cast<float>(empty_value(node)))});
    return graph_.add({Prim::Broadcast, node.type}, {fill});
  }

  ValueId softmax(const GraphNode& node) {
    const ValueId shifted = zip(BinaryOp::Sub, node.inputs[0], along_rows(ReduceOp::Max, node.inputs[0]));
    const ValueId powers = map(UnaryOp::Exp, shifted);
    const ValueId total = along_rows(ReduceOp::Sum, powers);
    return node.is(Prim::Softmax) ? zip(BinaryOp::Mul, powers, map(UnaryOp::Reciprocal, total))
                                  : zip(BinaryOp::Sub, shifted, map(UnaryOp::Log, total));
  }

  ValueId normalize(const GraphNode& node) {
    const ValueId centred = zip(BinaryOp::Sub, node.inputs[0], along_rows(ReduceOp::Mean, node.inputs[0]));
    const ValueId variance = along_rows(ReduceOp::Mean, map(UnaryOp::Square, centred));
    const ValueId widened = zip(BinaryOp::Add, variance, scalar(node.as<NormalizeAttrs>().epsilon));
    return zip(BinaryOp::Mul, centred, map(UnaryOp::Rsqrt, widened));
  }

  // The least position that has the best value. A NaN counts as the best at position 0, and elsewhere as the worst.
  ValueId position_of_best(const GraphNode& node) {
    const ArgReduceAttrs attrs = node.as<ArgReduceAttrs>();
    const ValueId x = node.inputs[0];
    const TensorType type = graph_[x].type;
    const auto compare = [&](CompareOp op, ValueId a, ValueId b) {
      return graph_.add({Prim::Compare, {graph_[a].shape(), DType::Bool}, op}, {a, b});
    };
    const auto select = [&](ValueId test, ValueId a, ValueId b) {
      return graph_.add({Prim::Select, {graph_[test].shape(), graph_[a].dtype()}}, {test, a, b});
    };
    const auto reduce = [&](ReduceOp op, ValueId terms) {
      return graph_.add({Prim::Reduce, {node.shape(), graph_[terms].dtype()}, ReduceAttrs{op, attrs.axis}}, {terms});
    };
    const auto integer = [&](std::int32_t value) {
      return graph_.add_constant({{}, DType::Int32}, Buffer::copy_of(&value, sizeof value));
    };
    const std::int64_t length = type.shape[attrs.axis];
    const ValueId positions = reshape(graph_.add({Prim::Iota, {{length}, DType::Int32}}, {}),
                                      Shape(Ints::filled(type.shape.size(), 1)).with(attrs.axis, length));
    ValueId ordered = x;
    ValueId otherwise = integer(INT32_MAX);
    if (type.dtype == DType::Float32) {
      const ValueId is_first = compare(CompareOp::Equal, positions, integer(0));
      const float best = attrs.op == ReduceOp::Max ? INFINITY : -INFINITY;
      ordered = select(compare(CompareOp::Equal, x, x), x, select(is_first, scalar(best), scalar(-best)));
      // This tests x again instead of reading `ordered`. So only the first reduction reads `ordered`, which then need
      // not be stored.
      otherwise = select(compare(CompareOp::NotEqual, x, x), select(is_first, positions, otherwise), otherwise);
    }
    return reduce(ReduceOp::Min, select(compare(CompareOp::Equal, x, reduce(attrs.op, ordered)), positions, otherwise));
  }

  ValueId product(ValueId a, ValueId b, MatMulAttrs attrs, const TensorType& type) {
    a = as_rows(a);
    b = as_rows(b);
    const Shape shape{graph_[a].shape()[attrs.transpose_a ? 1 : 0], graph_[b].shape()[attrs.transpose_b ? 0 : 1]};
    return reshape(graph_.add({Prim::MatMul, {shape, type.dtype}, attrs}, {a, b}), type.shape);
  }

  ValueId pointwise_as_product(const GraphNode& node) {
    const auto [x, y] = convolution_images(graph_, node);
    if (node.as<ConvAttrs>() != ConvAttrs{} || x.drop_last(1) != y.drop_last(1)) return kNoValue;
    return product(node.inputs[0], node.inputs[1], {node.is(Prim::ConvGradFilter), node.is(Prim::ConvGradInput)},
                   node.type);
  }

  ValueId fold_batch_into_rows(const GraphNode& node) {
    const bool shares_matrix = node.shape().rank() > 2 && graph_[node.inputs[1]].shape().drop_last(2).elements() == 1;
    if (!shares_matrix || node.as<MatMulAttrs>().transpose_a) return kNoValue;
    return product(node.inputs[0], node.inputs[1], node.as<MatMulAttrs>(), node.type);
  }

  Graph& graph_;
};

}  // namespace

std::pair<Shape, Shape> convolution_images(const Graph& graph, const GraphNode& node) {
  const Shape& first = graph[node.inputs[0]].shape();
  if (node.is(Prim::ConvGradInput)) return {node.shape(), first};
  return {first, node.is(Prim::Conv) ? node.shape() : graph[node.inputs[1]].shape()};
}

Graph simplify_graph(Graph graph, const PlanOptions& options) {
  split_complex_values(graph);
  GraphSimplifier simplifier(graph);
  bool has_reduction = false;
  graph.rebuild([&](GraphNode node, ValueId) {
    has_reduction |= node.is(Prim::Reduce);
    const ValueId simpler = node.is_leaf() ? kNoValue : simplifier.simplify(node);
    if (simpler != kNoValue) return simpler;
    graph.nodes.push_back(std::move(node));
    return graph.size() - 1;
  });
  // A normalization's gradient computes the same statistics as the decomposed forward pass. Rewriting with no rules
  // merges those equal nodes.
  if (options.optimize && has_reduction) plan::Rewriter::rewrite(graph, {}, options);
  plan::remove_dead_nodes(graph);
  return graph;
}

}  // namespace weft::gpu
