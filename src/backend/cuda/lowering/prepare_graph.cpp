#include <limits>

#include "backend/cuda/lowering/decoding.h"
#include "backend/cuda/lowering/passes.h"
#include "backend/gpu/lowering/map_graph.h"

namespace weft::cuda {
namespace {

// Below these, a generated kernel with the whole epilogue fused is the faster.
constexpr double kLeastCublasFlops = 1e9;
constexpr std::int64_t kLeastCublasSide = 256;
constexpr double kLeastCudnnFlops = 1e9;
constexpr std::int64_t kLeastCudnnChannels = 32;

// cuDNN takes a filter as [O, H, W, C].
ValueId with_cudnn_filter(Graph& graph, GraphNode node, std::vector<Provider>& providers) {
  const auto permuted = [&](ValueId x, const Ints& order) {
    Shape shape;
    for (const std::int64_t axis : order) shape.push_back(graph[x].shape()[axis]);
    return graph.add({Prim::Transpose, {shape}, TransposeAttrs{order}}, {x});
  };
  if (node.is(Prim::ConvGradFilter)) {
    node.type.shape = Shape{node.shape()[3]}.append(node.shape().drop_last(1));
  } else {
    node.inputs[1] = permuted(node.inputs[1], {3, 0, 1, 2});
  }
  const ValueId id = graph.add(node, node.inputs);
  providers.resize(graph.nodes.size());
  providers[id] = Provider::Cudnn;
  return node.is(Prim::ConvGradFilter) ? permuted(id, {1, 2, 3, 0}) : id;
}

bool suits_cudnn(const Graph& graph, ValueId id) {
  const GraphNode& node = graph[id];
  if (!node.is(PrimKind::Convolution) || node.shape().rank() != 4 || graph.flops(id) < kLeastCudnnFlops) return false;
  const auto& [window, groups] = node.as<ConvAttrs>();
  const auto [x, y] = convolution_images(graph, node);
  // cuDNN pads both ends alike, and counts in int32.
  for (int axis = 0; axis < 2; ++axis) {
    const std::int64_t room = x[axis + 1] + 2 * window.pad[axis] - (window.size[axis] - 1) * window.dilation[axis] - 1;
    if (window.pad[axis] < 0 || room < 0 || room / window.stride[axis] + 1 != y[axis + 1]) return false;
  }
  return std::max(x.elements(), y.elements()) <= std::numeric_limits<std::int32_t>::max() && groups == 1 &&
         x[3] % 4 == 0 && y[3] % 4 == 0 && std::min(x[3], y[3]) >= kLeastCudnnChannels;
}

bool suits_cublas(const Graph& graph, ValueId id) {
  const GraphNode& node = graph[id];
  if (!node.is(Prim::MatMul) || node.dtype() != DType::Float32 || node.shape().rank() != 2) return false;
  const Shape& a = graph[node.inputs[0]].shape();
  const auto suits = [](std::int64_t side) { return side >= kLeastCublasSide && side % 4 == 0; };
  return graph.flops(id) >= kLeastCublasFlops && suits(a[0]) && suits(a[1]) && suits(node.shape()[1]);
}

}  // namespace

Graph prepare_graph(Graph graph, const PlanOptions& options, const Target& target, std::vector<Provider>& providers) {
  prepare_for_decoding(graph, options);
  Graph prepared = simplify_graph(std::move(graph), options);
  const auto is_convolution = [](const GraphNode& node) { return node.is(PrimKind::Convolution); };
  if (std::any_of(prepared.nodes.begin(), prepared.nodes.end(), is_convolution)) {
    const Graph simple = std::exchange(prepared, {});
    map_graph(simple, prepared, [&](const GraphNode& node, ValueId id) {
      const bool by_cudnn = suits_cudnn(simple, id) && options.allows("cudnn") && target.has_cudnn();
      return by_cudnn ? with_cudnn_filter(prepared, node, providers) : kNoValue;
    });
  }
  providers.resize(prepared.nodes.size());
  for (ValueId id = 0; id < prepared.size(); ++id) {
    const GraphNode& node = prepared[id];
    if (node.is(Prim::Host)) providers[id] = Provider::Host;
    if (suits_cublas(prepared, id) && options.allows("cublas") && target.has_cublas()) providers[id] = Provider::Cublas;
  }
  return prepared;
}

}  // namespace weft::cuda
