#include <cmath>
#include <limits>

#include "backend/cuda/lowering/passes.h"
#include "core/check.h"
#include "plan/constants.h"
#include "plan/rewriter.h"

namespace weft::cuda {
namespace {

// Below these, a generated kernel with the whole epilogue fused is the faster.
constexpr double kLeastCublasFlops = 1e9;
constexpr std::int64_t kLeastCublasSide = 256;
constexpr double kLeastCudnnFlops = 1e9;
constexpr std::int64_t kLeastCudnnChannels = 32;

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

class GraphPreparer {
 public:
  explicit GraphPreparer(const Graph& source) : source_(source) {}

  template <class F>
  Graph copy(F replace) && {
    std::vector<ValueId> renamed;
    for (GraphNode node : source_.nodes) {
      for (ValueId& input : node.inputs) input = renamed[input];
      ValueId id = node.is_leaf() ? kNoValue : replace(*this, node, static_cast<ValueId>(renamed.size()));
      if (id == kNoValue) {
        id = graph_.size();
        graph_.nodes.push_back(std::move(node));
      }
      renamed.push_back(id);
    }
    for (const ValueId input : source_.inputs) graph_.inputs.push_back(renamed[input]);
    for (const ValueId output : source_.outputs) graph_.outputs.push_back(renamed[output]);
    return std::move(graph_);
  }

  ValueId simplify(GraphNode& node) {
    const auto is_empty = [&](ValueId input) { return graph_[input].type.elements() == 0; };
    if (node.is(Prim::Concat)) std::erase_if(node.inputs, is_empty);
    if (!node.is(Prim::Host) && std::any_of(node.inputs.begin(), node.inputs.end(), is_empty))
      return without_work(node);
    if (node.is(Prim::Softmax) || node.is(Prim::LogSoftmax)) return softmax(node);
    if (node.is(Prim::Normalize)) return normalize(node);
    if (node.is(PrimKind::Convolution)) return pointwise_as_product(node);
    return node.is(Prim::MatMul) ? fold_batch_into_rows(node) : kNoValue;
  }

  /// cuDNN takes a filter as [O, H, W, C].
  ValueId with_cudnn_filter(GraphNode node, std::vector<Maker>& makers) {
    const auto permuted = [&](ValueId x, const Ints& order) {
      Shape shape;
      for (const std::int64_t axis : order) shape.push_back(graph_[x].shape()[axis]);
      return graph_.add({Prim::Transpose, {shape}, TransposeAttrs{order}}, {x});
    };
    if (node.is(Prim::ConvGradFilter)) {
      node.type.shape = Shape{node.shape()[3]}.append(node.shape().drop_last(1));
    } else {
      node.inputs[1] = permuted(node.inputs[1], {3, 0, 1, 2});
    }
    const ValueId id = graph_.add(node, node.inputs);
    makers.resize(graph_.nodes.size());
    makers[id] = Maker::Cudnn;
    return node.is(Prim::ConvGradFilter) ? permuted(id, {1, 2, 3, 0}) : id;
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
    constexpr std::uint64_t kZero = 0;
    const ValueId fill =
        node.dtype() == DType::Complex64
            ? graph_.add_constant({{}, node.dtype()}, Buffer::copy_of(&kZero, sizeof kZero))
            : graph_.add({Prim::Cast, {{}, node.dtype()}}, {scalar(static_cast<float>(empty_value(node)))});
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

  const Graph& source_;
  Graph graph_;
};

bool suits_cudnn(const Graph& graph, ValueId id) {
  const GraphNode& node = graph[id];
  if (!node.is(PrimKind::Convolution) || node.shape().rank() != 4 || graph.flops(id) < kLeastCudnnFlops) return false;
  const auto& [window, groups] = node.as<ConvAttrs>();
  const auto [x, y] = convolution_images(graph, node);
  // cuDNN pads both ends alike.
  for (int axis = 0; axis < 2; ++axis) {
    const std::int64_t room = x[axis + 1] + 2 * window.pad[axis] - (window.size[axis] - 1) * window.dilation[axis] - 1;
    if (window.pad[axis] < 0 || room < 0 || room / window.stride[axis] + 1 != y[axis + 1]) return false;
  }
  return groups == 1 && x[3] % 4 == 0 && y[3] % 4 == 0 && std::min(x[3], y[3]) >= kLeastCudnnChannels;
}

bool suits_cublas(const Graph& graph, ValueId id) {
  const GraphNode& node = graph[id];
  if (!node.is(Prim::MatMul) || node.dtype() != DType::Float32 || node.shape().rank() != 2) return false;
  const Shape& a = graph[node.inputs[0]].shape();
  const auto suits = [](std::int64_t side) { return side >= kLeastCublasSide && side % 4 == 0; };
  return graph.flops(id) >= kLeastCublasFlops && suits(a[0]) && suits(a[1]) && suits(node.shape()[1]);
}

}  // namespace

std::pair<Shape, Shape> convolution_images(const Graph& graph, const GraphNode& node) {
  const Shape& first = graph[node.inputs[0]].shape();
  if (node.is(Prim::ConvGradInput)) return {node.shape(), first};
  return {first, node.is(Prim::Conv) ? node.shape() : graph[node.inputs[1]].shape()};
}

Graph prepare_graph(const Graph& graph, const PlanOptions& options, const Target& target, std::vector<Maker>& makers) {
  Graph simple =
      GraphPreparer(graph).copy([](GraphPreparer& out, GraphNode& node, ValueId) { return out.simplify(node); });
  // A gradient's own pieces of a normalisation now equal those of the forward pass.
  if (options.optimize) plan::Rewriter::rewrite(simple, {}, options);
  plan::remove_dead_nodes(simple);
  Graph prepared = GraphPreparer(simple).copy([&](GraphPreparer& out, const GraphNode& node, ValueId id) {
    const bool by_cudnn = suits_cudnn(simple, id) && options.allows("cudnn") && target.has_cudnn();
    return by_cudnn ? out.with_cudnn_filter(node, makers) : kNoValue;
  });
  makers.resize(prepared.nodes.size());
  for (ValueId id = 0; id < prepared.size(); ++id) {
    const GraphNode& node = prepared[id];
    Check{"cuda"}(node.type.elements() <= std::numeric_limits<std::int32_t>::max() / 2,
                  "{} gives {}, but the kernels take fewer than 2^30 elements", name_of(node), node.shape());
    if (node.is(Prim::Host)) makers[id] = Maker::Host;
    if (suits_cublas(prepared, id) && options.allows("cublas") && target.has_cublas()) makers[id] = Maker::Cublas;
  }
  return prepared;
}

}  // namespace weft::cuda
