#include "backend/gpu/lowering/passes.h"

namespace weft::gpu {
namespace {

// Whether the node only copies operands into parts of its result. Besides a Concat, that is a Pad whose fill is a whole
// array: it appends to a KV cache, and its result has that array's memory. A plain fill has one element, or two if it
// is complex.
bool only_places_operands(const Graph& graph, ValueId id) {
  return graph[id].is(Prim::Concat) || (graph[id].is(Prim::Pad) && graph[graph[id].inputs[1]].type.elements() > 2);
}

void add_parts(Lowering& lowering, ValueId whole) {
  const GraphNode& node = lowering.graph[whole];
  const Ints strides = contiguous_strides(node.shape());
  std::int64_t offset = 0;
  for (std::size_t axis = 0; node.is(Prim::Pad) && axis < strides.size(); ++axis)
    offset += node.as<PadAttrs>().begin[axis] * strides[axis];
  for (const ValueId input : node.inputs) {
    const Shape& part = lowering.graph[input].shape();
    lowering.units.emplace_back().tasks.push_back(
        {.count = part.elements(),
         .reads = {{lowering.storage[input], node.dtype(), IndexMap::dense(part.elements())}},
         .writes = {{{plan::Operand::Load, 0}, whole, {{part, strides, offset}}}},
         .info = {name_of(node), "-> " + to_string(node.shape())}});
    if (node.is(Prim::Pad)) break;
    offset += part.drop_first(node.as<AxisAttrs>().axis).elements();
  }
}

void add_step(Lowering& lowering, plan::Step& step) {
  const Graph& graph = lowering.graph;
  if (step.anchor != kNoValue && only_places_operands(graph, step.anchor) && !lowering.device.gathers_only)
    return add_parts(lowering, step.anchor);
  Task& task = lowering.units.emplace_back().tasks.emplace_back();
  task.anchor = step.anchor;
  task.count = step.region.shape.elements();
  task.info = {plan::step_name(graph, step), plan::step_shapes(graph, step), plan::step_flops(graph, step)};
  task.code = std::move(step.region.code);
  task.reads.reserve(step.region.loads.size());
  for (const plan::Load& load : step.region.loads) {
    task.reads.push_back({load.value, load.dtype, {step.region.shape, load.strides, load.offset}});
  }
  for (const plan::Store& store : step.region.stores) task.writes.push_back({store.source, store.value});
  task.operands = std::move(step.views);
  if (step.anchor == kNoValue || !task.operands.empty()) return;
  if (graph[step.anchor].is(Prim::Host)) task.provider = Provider::Host;
  for (const ValueId input : graph[step.anchor].inputs) {
    task.operands.push_back(
        {lowering.storage[input], graph[input].dtype(), 0, contiguous_strides(graph[input].shape())});
  }
}

}  // namespace

Lowering make_tasks(Graph graph, const PlanOptions& options, const DeviceTraits& device, plan::FusionPolicy policy) {
  policy.fuse = options.optimize;
  policy.strided_inner_loads = true;
  policy.takes_epilogue = [own = std::move(policy.takes_epilogue)](const Graph& g, ValueId id) {
    return !g[id].is(Prim::Host) && !only_places_operands(g, id) && (!own || own(g, id));
  };
  plan::Schedule schedule = plan::make_schedule(std::move(graph), policy);
  Lowering lowering{std::move(schedule.graph), std::move(schedule.storage), device};
  lowering.is_output.resize(lowering.graph.nodes.size());
  for (const ValueId output : lowering.graph.outputs) lowering.is_output[lowering.storage[output]] = true;
  lowering.units.reserve(schedule.steps.size());
  for (plan::Step& step : schedule.steps) add_step(lowering, step);
  return lowering;
}

}  // namespace weft::gpu
