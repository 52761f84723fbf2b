// From a graph to units: the shared schedule first, then the fusions that only a GPU wants.
#include <limits>
#include <utility>

#include "backend/cuda/lowering/decoding.h"
#include "backend/cuda/lowering/passes.h"
#include "backend/cuda/lowering/training_passes.h"

namespace weft::cuda {
namespace {

using plan::Operand;

// The library writes the anchor alone, and a generated kernel does the rest.
void add_with_separate_epilogue(Lowering& lowering, Task task) {
  Task rest = task;
  rest.anchor = kNoValue;
  rest.provider = Provider::Generated;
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

void add_task(Lowering& lowering, Task task, const std::vector<Provider>& providers) {
  const Graph& graph = lowering.graph;
  if (task.anchor != kNoValue) task.provider = providers[task.anchor];
  if (task.provider == Provider::Cudnn) {
    // The filter is now in cuDNN's layout, for which `Graph::flops` would be wrong.
    const auto [x, y] = convolution_images(graph, graph[task.anchor]);
    const Window& window = graph[task.anchor].as<ConvAttrs>().window;
    task.info.flops = 2 * static_cast<double>(y.elements() * x.back() * window.size[0] * window.size[1]);
  }
  if (task.provider != Provider::Generated && !task.code.empty()) {
    // Of cuDNN's three kinds of convolution only the forward one has an epilogue, and its addend must be the output.
    const std::optional<BlasEpilogue> epilogue = match_blas_epilogue(graph, task);
    const bool fuses =
        epilogue && (task.provider == Provider::Cublas || (graph[task.anchor].is(Prim::Conv) && epilogue->relu &&
                                                           epilogue->bias != nullptr && epilogue->addend == nullptr));
    if (!fuses) return add_with_separate_epilogue(lowering, std::move(task));
  }
  lowering.units.emplace_back().tasks.push_back(std::move(task));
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
  if (options.optimize) {
    find_attention(graph, options, target);
    rewrite_for_training(graph, options, target);
  }
  const auto takes_epilogue = [&](const Graph& within, ValueId anchor) {
    const GraphNode& node = within[anchor];
    if (node.is(Prim::Attention))
      return suits_short_attention(within[node.inputs[0]].shape(), within[node.inputs[2]].shape());
    return !node.is(Prim::AttentionGrad) && !(is_column_sum(within, node) && options.allows("fuse_column_sums"));
  };
  std::vector<Provider> providers;
  const DeviceTraits device{.busy_threads = 1024 * std::int64_t{target.processors},
                            .inlines_scalars = true,
                            .products_start_rows = true,
                            .takes_long_rows = true};
  Lowering lowering = make_tasks(prepare_graph(std::move(graph), options, target, providers), options, device,
                                 {.takes_epilogue = takes_epilogue});
  for (Unit& unit : std::exchange(lowering.units, {})) add_task(lowering, std::move(unit.tasks[0]), providers);
  if (!options.optimize) return lowering;
  connect_attention(lowering);
  if (options.allows("elide_copies")) elide_copies(lowering);
  if (options.allows("fuse_recurrences")) fuse_recurrences(lowering, target);
  if (options.allows("fuse_rows")) fuse_rows(lowering);
  if (options.allows("fuse_column_sums")) fuse_column_sums(lowering);
  if (options.allows("fuse_reduction_inputs")) fuse_reduction_inputs(lowering);
  if (usable_precision(options, target) == Precision::Bf16 && options.allows("store_bf16")) store_bf16(lowering);
  if (options.allows("batch_elementwise")) batch_elementwise(lowering);
  if (options.allows("order_for_memory")) order_for_memory(lowering);
  return lowering;
}

}  // namespace weft::cuda
