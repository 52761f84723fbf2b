#include "backend/webgl/fit_graph.h"

#include "backend/cpu/cpu_backend.h"
#include "backend/gpu/lowering/task.h"
#include "backend/webgl/device.h"
#include "core/rounding.h"
#include "plan/constants.h"
#include "plan/rewriter.h"

namespace weft::webgl {
namespace {

constexpr std::size_t kMostJoinedParts = DeviceLimits{}.texture_units;

class GraphFitter {
 public:
  explicit GraphFitter(Graph& graph) : graph_(graph) {}

  bool has_padded = false;

  ValueId fit(GraphNode node) {
    if (node.is(Prim::Concat)) join_in_groups(node);
    if (node.is(Prim::PoolGrad) && node.as<PoolAttrs>().op == PoolOp::Max) keep_pool_positions(node);
    if (node.is(Prim::MatMul)) return align_product(std::move(node));
    if (node.is(PrimKind::Convolution)) return align_convolution(std::move(node));
    graph_.nodes.push_back(std::move(node));
    return graph_.size() - 1;
  }

 private:
  /// The shape with its last axis, and if asked the one before that, rounded up to whole texels.
  static Shape aligned(Shape shape, bool rows_too) {
    if (rows_too) shape = shape.with(-2, round_up(shape[shape.size() - 2], 4));
    return shape.with(-1, round_up(shape.back(), 4));
  }

  ValueId pad(ValueId x, bool rows_too = false) {
    const TensorType type = graph_[x].type;
    const Shape wanted = aligned(type.shape, rows_too);
    if (wanted == type.shape) return x;
    has_padded = true;
    // The Pad always has three axes, so that its shader needs few divisions and serves every rank.
    const auto as_matrices = [&](const Shape& shape) {
      const std::int64_t rows = shape[shape.size() - 2];
      return Shape{shape.drop_last(2).elements(), rows, shape.back()};
    };
    const std::uint32_t zero = 0;
    const ValueId fill = graph_.add_constant({{}, type.dtype}, Buffer::copy_of(&zero, sizeof zero));
    x = graph_.add({Prim::Reshape, {as_matrices(type.shape), type.dtype}}, {x});
    x = graph_.add({Prim::Pad, {as_matrices(wanted), type.dtype}, PadAttrs{{0, 0, 0}, {1, 1, 1}}}, {x, fill});
    return graph_.add({Prim::Reshape, {wanted, type.dtype}}, {x});
  }

  /// Adds the node with a larger result, and cuts that back.
  ValueId add_with_shape(GraphNode node, const Shape& larger) {
    const TensorType type = node.type;
    node.type.shape = larger;
    const ValueId result = graph_.add(std::move(node));
    if (larger == type.shape) return result;
    const SliceAttrs corner{Ints::filled(larger.size(), 0), Ints::filled(larger.size(), 1)};
    return graph_.add({Prim::Slice, type, corner}, {result});
  }

  /// Transposes an operand's last two axes with a node of its own, and clears the MatMul's flag for that.
  void transpose(ValueId& x, bool& flag) {
    TensorType type = graph_[x].type;
    Ints order;
    for (int axis = 0; axis < type.shape.rank(); ++axis) order.push_back(axis);
    std::swap(order[order.size() - 2], order.back());
    std::swap(type.shape[order.size() - 2], type.shape.back());
    x = graph_.add({Prim::Transpose, type, TransposeAttrs{order}}, {x});
    flag = false;
  }

  ValueId align_product(GraphNode node) {
    MatMulAttrs attrs = node.as<MatMulAttrs>();
    // The shaders for transposed operands use GLSL's matrix types, which hold only floats.
    const bool has_floats = node.dtype() == DType::Float32;
    if (attrs.transpose_a && !has_floats) transpose(node.inputs[0], attrs.transpose_a);
    if (attrs.transpose_b && (attrs.transpose_a || !has_floats)) transpose(node.inputs[1], attrs.transpose_b);
    node.attrs = attrs;
    node.inputs = {pad(node.inputs[0], attrs.transpose_a), pad(node.inputs[1], true)};
    const Shape larger = aligned(node.shape(), attrs.transpose_a);
    return add_with_shape(std::move(node), larger);
  }

  // Only dense and depthwise convolutions are padded. Other groups that do not fill texels go to the shared direct
  // kernel.
  ValueId align_convolution(GraphNode node) {
    ConvAttrs attrs = node.as<ConvAttrs>();
    const auto [x, y] = convolution_images(graph_, node);
    const bool is_dense = attrs.groups == 1;
    if (!is_dense && (x.back() != attrs.groups || y.back() != attrs.groups)) return graph_.add(std::move(node));
    if (!is_dense) attrs.groups = static_cast<int>(round_up(attrs.groups, 4));
    node.attrs = attrs;
    const bool gives_filter = node.is(Prim::ConvGradFilter);
    node.inputs = {pad(node.inputs[0]), pad(node.inputs[1], is_dense && !gives_filter)};
    const Shape larger = aligned(node.shape(), is_dense && gives_filter);
    return add_with_shape(std::move(node), larger);
  }

  void keep_pool_positions(GraphNode& gradient) {
    const Operation positions = max_pool_positions(gradient, graph_[gradient.inputs[0]].shape());
    gradient.inputs[1] = graph_.add(positions, {gradient.inputs[1]});
  }

  void join_in_groups(GraphNode& node) {
    const int axis = node.as<AxisAttrs>().axis;
    while (node.inputs.size() > kMostJoinedParts) {
      std::vector<ValueId> groups;
      for (auto first = node.inputs.begin(); first != node.inputs.end();) {
        const auto last = first + std::min<std::ptrdiff_t>(kMostJoinedParts, node.inputs.end() - first);
        const std::vector<ValueId> parts(first, last);
        std::int64_t length = 0;
        for (; first != last; ++first) length += graph_[*first].shape()[axis];
        const Operation group{Prim::Concat, {node.shape().with(axis, length), node.dtype()}, node.attrs};
        groups.push_back(parts.size() == 1 ? parts[0] : graph_.add(group, parts));
      }
      node.inputs = std::move(groups);
    }
  }

  Graph& graph_;
};

}  // namespace

Graph fit_graph(Graph graph, const PlanOptions& options) {
  GraphFitter fitter(graph);
  graph.rebuild([&](GraphNode node, ValueId) { return fitter.fit(std::move(node)); });
  if (options.optimize && fitter.has_padded) {
    // A product and its gradients share their padded operands, and weights are padded once.
    plan::Rewriter::rewrite(graph, {}, options);
    plan::fold_constants(graph, cpu::backend(), options);
    plan::remove_dead_nodes(graph);
  }
  return graph;
}

}  // namespace weft::webgl
