#include "backend/cpu/matrix/shared_packing.h"

#include <array>
#include <utility>

#include "backend/cpu/matrix/panels.h"
#include "backend/cpu/simd_target.h"

namespace weft::cpu {
namespace {

constexpr int kLeastSharers = 3;

template <bool kTransposed>
void pack_matrix(std::span<const ArrayView> inputs, const TensorType& type, void* packed) {
  const Index depth = type.shape[0];
  const Index columns = type.shape[1];
  const Panels panels(1, depth, columns);
  const auto* data = inputs[0].as<float>();
  panels.pack(kTransposed ? MatrixView{data, 1, depth} : MatrixView{data, columns}, panels.all(),
              static_cast<float*>(packed));
}

const HostAttrs& packer(bool transposed) {
  static const HostAttrs plain{std::make_shared<HostKernel>(HostKernel{"Pack", pack_matrix<false>})};
  static const HostAttrs swapped{std::make_shared<HostKernel>(HostKernel{"PackTransposed", pack_matrix<true>})};
  return transposed ? swapped : plain;
}

/// Without padding, the packed form is as large as the matrix.
bool can_share_packing(const Graph& graph, const GraphNode& node) {
  if (!node.is(Prim::MatMul) || node.dtype() != DType::Float32 || node.shape().rank() != 2) return false;
  const GraphNode& right = graph[node.inputs[1]];
  return !right.is(Prim::Constant) && right.type.elements() > 0 &&
         node.shape().back() % simd_table<GemmKernels>().lanes == 0;
}

}  // namespace

Graph share_packing(Graph graph, const PlanOptions& options) {
  if (!options.optimize || !options.allows("share_packing") || options.precision == Precision::Bf16) return graph;
  struct Operand {
    int products = 0;
    ValueId packed = kNoValue;
  };
  std::vector<std::array<Operand, 2>> operands(graph.nodes.size());
  std::vector<Operand*> right_of(graph.nodes.size());
  bool any_shared = false;
  for (ValueId id = 0; id < graph.size(); ++id) {
    if (!can_share_packing(graph, graph[id])) continue;
    right_of[id] = &operands[graph[id].inputs[1]][graph[id].as<MatMulAttrs>().transpose_b ? 1 : 0];
    any_shared |= ++right_of[id]->products >= kLeastSharers;
  }
  if (!any_shared) return graph;

  std::vector<GraphNode> nodes = std::exchange(graph.nodes, {});
  std::vector<ValueId> renamed(nodes.size());
  for (std::size_t id = 0; id < nodes.size(); ++id) {
    GraphNode& node = nodes[id];
    for (ValueId& input : node.inputs) input = renamed[input];
    if (Operand* right = right_of[id]; right != nullptr && right->products >= kLeastSharers) {
      const MatMulAttrs attrs = node.as<MatMulAttrs>();
      if (right->packed == kNoValue) {
        const Shape shape{graph[node.inputs[1]].shape()[attrs.transpose_b ? 1 : 0], node.shape().back()};
        right->packed = graph.add({Prim::Host, {shape}, packer(attrs.transpose_b)}, {node.inputs[1]});
      }
      node.inputs[1] = right->packed;
      node.attrs = MatMulAttrs{.transpose_a = attrs.transpose_a};
    }
    renamed[id] = graph.size();
    graph.nodes.push_back(std::move(node));
  }
  for (ValueId& input : graph.inputs) input = renamed[input];
  for (ValueId& output : graph.outputs) output = renamed[output];
  return graph;
}

bool is_shared_packing(const GraphNode& node) {
  return node.is(Prim::Host) && (node.as<HostAttrs>() == packer(false) || node.as<HostAttrs>() == packer(true));
}

}  // namespace weft::cpu
