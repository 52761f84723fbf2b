#include "backend/cuda/lowering/decoding.h"

#include "plan/attention/fuse_attention.h"

namespace weft::cuda {

bool suits_short_attention(const Shape& query, const Shape& value) {
  constexpr std::int64_t kWidestShortHead = 256, kMostDecodedQueries = 4, kMostKeysForAWarp = 512;
  constexpr double kMostProducts = 1 << 26;
  const std::int64_t keys = value.dim(-2);
  const double products =
      static_cast<double>(query.drop_last(1).elements()) * static_cast<double>(keys * (query.back() + value.back()));
  return std::max(query.back(), value.back()) <= kWidestShortHead && keys <= INT32_MAX / 2 &&
         (query.dim(-2) <= kMostDecodedQueries || (keys <= kMostKeysForAWarp && products <= kMostProducts));
}

void prepare_for_decoding(Graph& graph, const PlanOptions& options) {
  if (options.optimize && options.allows("fuse_attention")) {
    plan::fuse_attention(graph, false, [](const Shape& query, const Shape& value, float) {
      return suits_short_attention(query, value);
    });
  }
  const auto has_many_rows = [](const GraphNode& node) {
    return node.is(Prim::QuantizedMatMul) && node.shape().drop_last(1).elements() > kMostQuantizedRows;
  };
  if (std::none_of(graph.nodes.begin(), graph.nodes.end(), has_many_rows)) return;
  graph.rebuild([&](GraphNode node, ValueId) {
    if (!has_many_rows(node)) return graph.add(std::move(node));
    const QuantizedMatMulAttrs& attrs = node.as<QuantizedMatMulAttrs>();
    const std::int64_t m = node.shape().drop_last(1).elements(), n = node.shape().back();
    const std::int64_t k = graph[node.inputs[0]].shape().back();
    const ValueId weights = graph.add({Prim::Dequantize, {attrs.transposed ? Shape{n, k} : Shape{k, n}}, attrs.format},
                                      {node.inputs.begin() + 1, node.inputs.end()});
    const ValueId rows = graph.add({Prim::Reshape, {{m, k}}}, {node.inputs[0]});
    const ValueId product = graph.add({Prim::MatMul, {{m, n}}, MatMulAttrs{false, attrs.transposed}}, {rows, weights});
    return graph.add({Prim::Reshape, node.type}, {product});
  });
}

}  // namespace weft::cuda
