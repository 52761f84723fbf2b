#include <map>

#include "backend/cuda/lowering/decoding.h"
#include "backend/cuda/lowering/training_passes.h"
#include "backend/gpu/lowering/map_graph.h"
#include "core/rounding.h"
#include "plan/attention/fuse_attention.h"
#include "plan/rewriter.h"

namespace weft::cuda {
namespace {

// Rows are copied in chunks of 16 bytes.
constexpr std::int64_t kAttentionAlignment = 8;
// The sums of a wider head would not fit in the registers.
constexpr std::int64_t kWidestHead = 128;
// With fewer, most of a tile would be padding.
constexpr std::int64_t kFewestQueries = 16;

void give_results_to_gradients(Graph& graph) {
  std::map<std::vector<ValueId>, Operation> forward;
  for (const GraphNode& node : graph.nodes) {
    if (node.is(Prim::Attention)) forward.emplace(node.inputs, node);
  }
  Graph linked;
  map_graph(graph, linked, [&](GraphNode& node, ValueId id) {
    if (!node.is(Prim::AttentionGrad)) return kNoValue;
    const auto known = forward.find({graph[id].inputs.begin(), graph[id].inputs.end() - 1});
    const bool is_known = known != forward.end() &&
                          known->second.as<AttentionAttrs>().scale == node.as<AttentionAttrs>().scale &&
                          known->second.as<AttentionAttrs>().masks == node.as<AttentionAttrs>().masks;
    // This adds a second Attention node, which the rewriter then merges with the forward one.
    node.inputs.push_back(
        linked.add(is_known ? known->second : Operation{Prim::Attention, linked[node.inputs.back()].type, node.attrs},
                   {node.inputs.begin(), node.inputs.end() - 1}));
    return kNoValue;
  });
  graph = std::move(linked);
}

void align_operand(Lowering& lowering, plan::Load& load, const Shape& shape, std::vector<Unit>& units) {
  bool is_aligned = load.offset % kAttentionAlignment == 0;
  for (int axis = 0; axis < shape.rank() - 1; ++axis)
    is_aligned &= shape[axis] == 1 || load.strides[axis] % kAttentionAlignment == 0;
  if (is_aligned) return;
  const ValueId copy = add_value(lowering, {shape});
  units.push_back({.tasks = {{.count = shape.elements(),
                              .reads = {{load.value, load.dtype, {shape, load.strides, load.offset}}},
                              .writes = {{{plan::Operand::Load, 0}, copy}},
                              .info = {"Slice", "-> " + to_string(shape)}}}});
  load = {copy, load.dtype, 0, contiguous_strides(shape)};
}

// The three gradients as values of their own, by where each starts in the joined array.
using GradientParts = std::map<std::int64_t, ValueId>;

GradientParts split_gradients(Lowering& lowering, Task& task) {
  const std::vector<ValueId> inputs = lowering.graph[task.anchor].inputs;
  const std::int64_t batch = lowering.graph[inputs[inputs.size() - 2]].shape().drop_last(2).elements();
  const std::int64_t queries = lowering.graph[inputs[inputs.size() - 2]].shape().dim(-2);
  GradientParts parts;
  task.writes.clear();
  std::int64_t offset = 0;
  for (int part = 0; part < 3; ++part) {
    const Shape operand = lowering.graph[inputs[part]].shape();
    const Shape shape{batch, part == 0 ? queries : operand.dim(-2), operand.back()};
    task.writes.push_back({{plan::Operand::Anchor, part}, parts[offset] = add_value(lowering, {shape})});
    offset += shape.elements();
  }
  return parts;
}

}  // namespace

AttentionTiling::AttentionTiling(Kernel kernel, std::int64_t depth, std::int64_t features, bool is_bf16,
                                 const Target& target)
    : width(round_up(std::max(depth, features), is_bf16 ? 64 : 16)), groups(!is_bf16 && kernel == Forward ? 2 : 1) {
  constexpr std::int64_t kRows = 64, kAlignment = 1024, kQueryStatsBytes = 1536;
  const auto bytes = [&] {
    const std::int64_t tile = kRows * (is_bf16 ? 2 * width : 4 * (width + 4));
    const std::int64_t tiles = (groups * (kernel == Forward ? 1 : 2) + 2 * stages) * tile;
    return kAlignment + std::max(tiles + stages * kQueryStatsBytes, groups * kRows * (width + 8) * 4);
  };
  if (bytes() > target.shared_bytes) groups = 1;
  resident_blocks = !is_bf16 || width > 64 ? 1 : kernel == Forward ? 4 : 3;
  shared_bytes = bytes();
}

void find_attention(Graph& graph, const PlanOptions& options, const Target& target) {
  const Precision precision = usable_precision(options, target);
  if (precision == Precision::Float32 || !options.allows("fuse_attention")) return;
  const bool is_bf16 = precision == Precision::Bf16 && options.allows("store_bf16");
  plan::fuse_attention(graph, true, [&](const Shape& query, const Shape& value, float scale) {
    const auto suits = [](std::int64_t width) { return width % kAttentionAlignment == 0 && width <= kWidestHead; };
    return scale > 0 && query.dim(-2) >= kFewestQueries && suits(query.back()) && suits(value.back()) &&
           AttentionTiling(AttentionTiling::KeyGradients, query.back(), value.back(), is_bf16, target).shared_bytes <=
               target.shared_bytes;
  });
  const auto is_gradient = [](const GraphNode& node) { return node.is(Prim::AttentionGrad); };
  if (std::none_of(graph.nodes.begin(), graph.nodes.end(), is_gradient)) return;
  give_results_to_gradients(graph);
  plan::Rewriter::rewrite(graph, {}, options);
}

bool is_tiled_attention(const Graph& graph, const Task& task) {
  if (task.anchor == kNoValue) return false;
  const GraphNode& node = graph[task.anchor];
  if (!node.is(Prim::Attention)) return node.is(Prim::AttentionGrad);
  const auto is_statistics = [](const Write& write) { return write.source == plan::Operand{plan::Operand::Anchor, 1}; };
  return std::any_of(task.writes.begin(), task.writes.end(), is_statistics) ||
         !suits_short_attention(graph[node.inputs[0]].shape(), graph[node.inputs[2]].shape());
}

void connect_attention(Lowering& lowering) {
  std::map<ValueId, ValueId> statistics;
  for (ValueId id = 0, count = lowering.graph.size(); id < count; ++id) {
    if (!lowering.graph[id].is(Prim::AttentionGrad)) continue;
    const ValueId result = lowering.graph[id].inputs.back();
    // Two floats for each query.
    statistics[result] = add_value(lowering, {lowering.graph[result].shape().drop_last(1), DType::Complex64});
  }
  std::map<ValueId, GradientParts> gradients;
  const auto redirect = [&](ValueId& value, std::int64_t& offset) {
    const auto joined = gradients.find(value);
    if (joined == gradients.end()) return;
    const auto part = std::prev(joined->second.upper_bound(offset));
    value = part->second;
    offset -= part->first;
  };
  std::vector<Unit> units;
  for (Unit& unit : lowering.units) {
    Task& task = unit.tasks[0];
    for (Read& read : task.reads) redirect(read.value, read.map.offset);
    for (plan::Load& load : task.operands) redirect(load.value, load.offset);
    if (statistics.contains(task.anchor)) task.writes.push_back({{plan::Operand::Anchor, 1}, statistics[task.anchor]});
    if (is_tiled_attention(lowering.graph, task)) {
      const GraphNode node = lowering.graph[task.anchor];
      const auto masks = static_cast<std::size_t>(node.as<AttentionAttrs>().mask_count);
      for (std::size_t i = 0; i < task.operands.size(); ++i) {
        const Shape shape = lowering.graph[node.inputs[i]].shape();
        if (i < kFirstMask || i >= kFirstMask + masks) align_operand(lowering, task.operands[i], shape, units);
      }
    }
    if (lowering.is_anchored(task, Prim::AttentionGrad)) {
      task.operands.push_back({statistics[lowering.graph[task.anchor].inputs.back()], DType::Complex64, 0, {}});
      gradients[task.anchor] = split_gradients(lowering, task);
    }
    units.push_back(std::move(unit));
  }
  lowering.units = std::move(units);
}

}  // namespace weft::cuda
