#include "backend/cpu/gemm/shared_packing.h"

#include <array>
#include <utility>

#include "backend/cpu/gemm/panels.h"
#include "backend/cpu/simd/simd_target.h"

namespace weft::cpu {
namespace {

constexpr int kLeastSharers = 3;

/// The columns must fill whole vectors, since a Pack node's result has the size of the matrix and so no room for
/// padding.
bool can_share_packing(const Graph& graph, const GraphNode& node) {
  if (!node.is(Prim::MatMul) || node.dtype() != DType::Float32 || node.shape().rank() != 2) return false;
  const GraphNode& right = graph[node.inputs[1]];
  return !node.as<MatMulAttrs>().packed_b && !right.is(Prim::Constant) && right.type.elements() > 0 &&
         node.shape().back() % simd_table<GemmKernels>().lanes == 0;
}

}  // namespace

void share_packing(Graph& graph, const PlanOptions& options, const std::vector<ValueId>& reused) {
  if (!options.optimize || !options.allows("share_packing") || options.precision == Precision::Bf16) return;
  struct RightOperand {
    int products = 0;
    ValueId packed = kNoValue;
  };
  std::vector<std::array<RightOperand, 2>> operands(graph.nodes.size());
  for (const ValueId id : reused) operands[id] = {RightOperand{kLeastSharers}, RightOperand{kLeastSharers}};
  std::vector<RightOperand*> right_of(graph.nodes.size());
  bool any_shared = false;
  for (ValueId id = 0; id < graph.size(); ++id) {
    if (!can_share_packing(graph, graph[id])) continue;
    right_of[id] = &operands[graph[id].inputs[1]][graph[id].as<MatMulAttrs>().transpose_b ? 1 : 0];
    any_shared |= ++right_of[id]->products >= kLeastSharers;
  }
  if (!any_shared) return;

  graph.rebuild([&](GraphNode node, ValueId id) {
    if (RightOperand* right = right_of[id]; right != nullptr && right->products >= kLeastSharers) {
      const MatMulAttrs attrs = node.as<MatMulAttrs>();
      if (right->packed == kNoValue) {
        const Shape shape{graph[node.inputs[1]].shape()[attrs.transpose_b ? 1 : 0], node.shape().back()};
        right->packed = graph.add({Prim::Pack, {shape}, PackAttrs{attrs.transpose_b}}, {node.inputs[1]});
      }
      node.inputs[1] = right->packed;
      node.attrs = MatMulAttrs{.transpose_a = attrs.transpose_a, .packed_b = true};
    }
    return graph.add(std::move(node));
  });
}

KernelPtr make_pack_kernel(const KernelSpec& spec) {
  const Index depth = spec.anchor().shape()[0];
  const Index columns = spec.anchor().shape()[1];
  const bool transposed = spec.anchor().as<PackAttrs>().transposed;
  return make_kernel([=, panels = Panels(1, depth, columns)](const KernelCall& call) {
    const MatrixView matrix = transposed ? MatrixView{call.input(0), 1, depth} : MatrixView{call.input(0), columns};
    panels.pack_all(matrix, 1, 0, call.output(), call.workers);
  });
}

}  // namespace weft::cpu
