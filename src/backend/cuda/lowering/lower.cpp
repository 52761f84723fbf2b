// From a graph to units: the shared schedule first, then the fusions that only a GPU wants.
#include <limits>

#include "backend/cuda/lowering/passes.h"
#include "plan/access.h"

namespace weft::cuda {
namespace {

using plan::Operand;

plan::Load dense_operand(const Lowering& lowering, ValueId input) {
  const GraphNode& node = lowering.graph[input];
  return {lowering.storage[input], node.dtype(), 0, contiguous_strides(node.shape())};
}

// Reads `value` with `from`, and writes all of that to the step's one store.
Task copy_task(const plan::Step& step, const GraphNode& node, ValueId value, IndexMap from,
               std::vector<IndexMap> to = {}) {
  const std::int64_t count = from.shape.elements();
  return {.count = count,
          .reads = {{value, node.dtype(), std::move(from)}},
          .writes = {{{Operand::Load, 0}, step.anchor, std::move(to)}},
          .info = {name_of(node), "-> " + to_string(node.shape())}};
}

void add_concat_parts(Lowering& lowering, const plan::Step& step) {
  const GraphNode& node = lowering.graph[step.anchor];
  const int axis = node.as<AxisAttrs>().axis;
  const Ints strides = contiguous_strides(node.shape());
  std::int64_t offset = 0;
  for (const ValueId input : node.inputs) {
    const Shape& part = lowering.graph[input].shape();
    const Task task =
        copy_task(step, node, lowering.storage[input], IndexMap::dense(part.elements()), {{part, strides, offset}});
    lowering.units.push_back({.tasks = {task}});
    offset += part[axis] * strides[axis];
  }
}

// The schedule leaves views of complex64 to the back end.
IndexMap view_map(const GraphNode& node, const Shape& source) {
  const plan::Load load = plan::apply_view(node, {.strides = broadcast_strides(source, source)});
  return {node.shape(), load.strides, load.offset};
}

// The library writes the anchor alone, and a generated kernel does the rest.
void add_with_separate_epilogue(Lowering& lowering, Task task) {
  Task rest = task;
  rest.anchor = kNoValue;
  rest.maker = Maker::Generated;
  rest.operands.clear();
  rest.reads.push_back({task.anchor, DType::Float32, IndexMap::dense(task.count)});
  for (plan::Instruction& instruction : rest.code) {
    std::replace(instruction.operands.begin(), instruction.operands.end(), Operand{Operand::Anchor, 0},
                 Operand{Operand::Load, static_cast<int>(task.reads.size())});
  }
  task.reads.clear();
  task.code.clear();
  task.writes = {{{Operand::Anchor, 0}, task.anchor}};
  const std::size_t cut = task.info.name.find('+');
  rest.info = {task.info.name.substr(cut + 1), "-> " + to_string(lowering.graph[task.anchor].shape())};
  task.info.name.resize(cut);
  lowering.units.push_back({.tasks = {std::move(task)}});
  lowering.units.push_back({.tasks = {std::move(rest)}});
}

void add_step(Lowering& lowering, const plan::Step& step, const std::vector<Maker>& makers) {
  const Graph& graph = lowering.graph;
  Task task{.anchor = step.anchor,
            .count = step.region.shape.elements(),
            .code = step.region.code,
            .info = {plan::step_name(graph, step), plan::step_shapes(graph, step), plan::step_flops(graph, step)}};
  for (const plan::Load& load : step.region.loads) {
    task.reads.push_back({load.value, load.dtype, {step.region.shape, load.strides, load.offset}});
  }
  for (const plan::Store& store : step.region.stores) task.writes.push_back({store.source, store.value});
  if (const GraphNode* node = lowering.anchor_of(task)) {
    if (node->is(Prim::Concat)) return add_concat_parts(lowering, step);
    task.maker = makers[step.anchor];
    if (task.maker == Maker::Cudnn) {
      // Its filter is no longer in the layout that `Graph::flops` counts on.
      const auto [x, y] = convolution_images(graph, *node);
      const Window& window = node->as<ConvAttrs>().window;
      task.info.flops = 2 * static_cast<double>(y.elements() * x.back() * window.size[0] * window.size[1]);
    }
    for (const ValueId input : node->inputs) task.operands.push_back(dense_operand(lowering, input));
    if (node->is(PrimKind::View)) {
      task = copy_task(step, *node, task.operands[0].value, view_map(*node, graph[node->inputs[0]].shape()));
    }
  }
  if (task.maker != Maker::Generated && !task.code.empty()) {
    // Of cuDNN's three kinds of convolution only the forward one has an epilogue, and its addend must be the output.
    const std::optional<BlasEpilogue> epilogue = match_blas_epilogue(graph, task);
    const bool fuses =
        epilogue && (task.maker == Maker::Cublas || (graph[task.anchor].is(Prim::Conv) && epilogue->relu &&
                                                     epilogue->bias != nullptr && epilogue->addend == nullptr));
    if (!fuses) return add_with_separate_epilogue(lowering, std::move(task));
  }
  lowering.units.push_back({.tasks = {std::move(task)}});
}

}  // namespace

std::optional<BlasEpilogue> match_blas_epilogue(const Graph& graph, const Task& task) {
  const std::int64_t width = graph[task.anchor].shape().back();
  BlasEpilogue epilogue;
  Operand last{Operand::Anchor, 0};
  for (const auto& [id, operands] : task.code) {
    const GraphNode& node = graph[id];
    const Operand other = operands[0] == last ? operands.back() : operands[0];
    if (epilogue.relu || std::find(operands.begin(), operands.end(), last) == operands.end()) return std::nullopt;
    if (node.is(Prim::Unary) &&
        node.as<UnaryAttrs>() == UnaryAttrs{UnaryOp::Clamp, 0, std::numeric_limits<float>::infinity()}) {
      epilogue.relu = true;
    } else if (node.is(BinaryOp::Add) && other.kind == Operand::Load) {
      const Read& read = task.reads[other.index];
      const bool is_bias = read.map == IndexMap({task.count / width, width}, {0, 1});
      const Read*& slot = is_bias ? epilogue.bias : epilogue.addend;
      if (slot != nullptr || (!is_bias && !read.map.is_identity())) return std::nullopt;
      slot = &read;
    } else {
      return std::nullopt;
    }
    last = {Operand::Instruction, last.kind == Operand::Anchor ? 0 : last.index + 1};
  }
  return epilogue;
}

Lowering lower(Graph graph, const PlanOptions& options, const Target& target) {
  std::vector<Maker> makers;
  Graph prepared = prepare_graph(graph, options, target, makers);
  const auto takes_epilogue = [](const Graph& within, ValueId anchor) {
    const GraphNode& node = within[anchor];
    return !node.is(Prim::Host) && !node.is(Prim::Concat) && node.dtype() != DType::Complex64;
  };
  plan::Schedule schedule = plan::make_schedule(
      std::move(prepared), {.fuse = options.optimize, .takes_epilogue = takes_epilogue, .strided_inner_loads = true});
  Lowering lowering{std::move(schedule.graph), std::move(schedule.storage)};
  lowering.is_output.resize(lowering.graph.nodes.size());
  for (const ValueId output : lowering.graph.outputs) lowering.is_output[lowering.storage[output]] = true;
  for (const plan::Step& step : schedule.steps) add_step(lowering, step, makers);
  if (!options.optimize) return lowering;
  if (options.allows("elide_copies")) elide_copies(lowering);
  if (options.allows("fuse_recurrences")) fuse_recurrences(lowering, target);
  if (options.allows("fuse_rows")) fuse_rows(lowering);
  if (options.allows("fuse_reduction_inputs")) fuse_reduction_inputs(lowering);
  if (options.allows("batch_elementwise")) batch_elementwise(lowering);
  return lowering;
}

}  // namespace weft::cuda
