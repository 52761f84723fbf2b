#include <span>
#include "backend/cuda/codegen/decoding.h"
#include "backend/cuda/codegen/emitter.h"
#include "backend/cuda/codegen/shape_family.h"
#include "backend/cuda/lowering/passes.h"
#include "backend/gpu/codegen/repeats.h"

namespace weft::cuda {
namespace {

void emit_library_call(CudaEmitter& out, const Task& task) {
  Launch launch{.info = task.info, .provider = task.provider, .anchor = task.anchor};
  for (const plan::Load& operand : task.operands) launch.arguments.push_back({.value = operand.value, .is_read = true});
  launch.arguments.push_back({.value = task.writes[0].value, .is_written = true});
  if (task.provider != Provider::Host) {
    const BlasEpilogue epilogue = match_blas_epilogue(out.graph, task).value();
    for (const Read* read : {epilogue.bias, epilogue.addend}) {
      if (read != nullptr) launch.arguments.push_back({.value = read->value, .is_read = true});
    }
    launch.adds_bias = epilogue.bias != nullptr;
    launch.adds_addend = epilogue.addend != nullptr;
    launch.applies_relu = epilogue.relu;
  }
  launch.info.detail += task.provider == Provider::Cublas  ? " cuBLASLt"
                        : task.provider == Provider::Cudnn ? " cuDNN"
                                                           : " on the host";
  out.launches.push_back(std::move(launch));
}

// From this size on, the sums that compute an index could overflow 32 bits, so the kernel uses 64.
constexpr std::int64_t kFewestWideElements = std::int64_t{1} << 30;

bool has_wide_positions(const CudaEmitter& out, const Unit& unit, const Launch& launch) {
  const auto is_large = [&](const Argument& each) {
    return each.value != kNoValue && out[each.value].type.elements() >= kFewestWideElements;
  };
  return std::any_of(launch.arguments.begin(), launch.arguments.end(), is_large) ||
         std::any_of(unit.tasks.begin(), unit.tasks.end(),
                     [](const Task& task) { return task.count >= kFewestWideElements; });
}

void choose_arguments(std::vector<Launch>& launches, ShapeFamily& family, bool is_general) {
  std::vector<std::int64_t> sizes;
  for (const Launch& launch : launches) sizes.insert(sizes.end(), launch.sizes.begin(), launch.sizes.end());
  const std::vector<std::int64_t> invariant = family.invariant_sizes(std::move(sizes));
  if (!is_general) return;
  for (Launch& launch : launches) {
    for (const std::int64_t size : launch.sizes)
      launch.is_argument.push_back(!std::binary_search(invariant.begin(), invariant.end(), size));
  }
}

}  // namespace

void CudaEmitter::emit_unit(int index) {
  // The pointers of this many tasks fit among a kernel's parameters.
  constexpr std::size_t kMostTasksWithoutTable = 4;
  const Unit& unit = lowering_.units[index];
  const std::size_t first = launches.size();
  if (unit.kind == Unit::Chain) {
    emit_chain(*this, unit);
  } else if (unit.kind == Unit::Batch && unit.tasks.size() > kMostTasksWithoutTable) {
    emit_batch(*this, unit);
  } else if (unit.kind == Unit::Rows && lowering_.is_anchored(unit.tasks[0], Prim::MatMul)) {
    const FusedRows rows = fused_rows(index);
    emit_product(*this, unit.tasks[0], &rows);
  } else if (unit.kind == Unit::Rows && needs_row_passes(unit, graph)) {
    emit_row_passes(*this, fused_rows(index));
  } else {
    gpu::Emitter::emit_unit(index);
  }
  for (Launch& launch : std::span(launches).subspan(first)) launch.is_wide = has_wide_positions(*this, unit, launch);
}

void CudaEmitter::emit_task(const Task& task) {
  if (task.provider != Provider::Generated) return emit_library_call(*this, task);
  if (is_tiled_attention(graph, task)) return emit_tiled_attention(*this, task);
  if (is_thin_product(*this, task)) return emit_thin_product(*this, task);
  if (is_short_attention(*this, task)) return emit_short_attention(*this, task);
  if (lowering_.is_anchored(task, Prim::Dequantize)) return emit_dequantize(*this, task);
  if (lowering_.is_anchored(task, Prim::MatMul)) return emit_product(*this, task);
  if (lowering_.is_anchored(task, Prim::Scatter)) return emit_scatter(*this, task);
  if (lowering_.is_anchored(task, Prim::TopK)) return emit_top_k(*this, task);
  if (task.anchor != kNoValue && node(task).is(PrimKind::Convolution)) return emit_convolution(*this, task);
  if (is_bf16_map(task, graph)) return emit_bf16_map(*this, task);
  gpu::Emitter::emit_task(task);
}

void CudaEmitter::launch(KernelSource& source, KernelInfo info, std::int64_t groups, int threads,
                         std::string_view body) {
  launches.push_back(make_launch(source, std::move(info), groups, threads, body));
  launches.back().headers = {header::kReductions};
}

void CudaEmitter::define_fold(KernelSource& source, const std::string& name, Lanes lanes, int width) const {
  if (lanes.step != 1 || width != 1) return gpu::Emitter::define_fold(source, name, lanes, width);
  source.set("fold", name).set("lanes", lanes.count);
  source.add("fn $fold(local: u32, value: $V) -> $V { return across_lanes<$lanes>(value, $combine); }");
}

void CudaEmitter::emit_map(CudaSource& source, const Task& task, int width, const std::string& anchor,
                           std::initializer_list<const char*> headers) {
  source.define_finish(task, width);
  source.line("const usize i = thread * {};\nif (i < {}) finish(i, {});", width, source.size(task.count), anchor);
  launches.push_back(source.launch(task.info, headers, ceil_div(task.count / width, 256)));
}

LaunchList make_launch_list(Graph graph, const PlanOptions& options, const Target& target, Sizes sizes,
                            std::int64_t variant) {
  Lowering lowering = lower(std::move(graph), options, target);
  std::vector<Overwrite> overwrites = find_overwrites(lowering);
  CudaEmitter out(lowering, target, usable_precision(options, target));
  const auto family = sizes == Sizes::AsSeen ? ShapeFamily::of(lowering.graph, variant ^ options.optimize) : nullptr;
  if (family != nullptr) out.varying_axes = family->add(lowering.graph);
  // Calls of libraries and of the host name a node of the graph, and chains and attention's gradients depend on more
  // than `emit_units` compares. So their launches are never copied.
  const auto may_repeat = [&](const Unit& unit) {
    const Task& first = unit.tasks[0];
    return unit.kind != Unit::Chain && first.provider == Provider::Generated &&
           !lowering.is_anchored(first, Prim::AttentionGrad);
  };
  const auto copy = [&](std::size_t index, const auto& rename) {
    out.launches[index].text_key = key_of_text(out.launches[index]);
    Launch launch = out.launches[index];
    for (Argument& argument : launch.arguments) rename(argument.value);
    out.launches.push_back(std::move(launch));
  };
  out.launches.reserve(2 * lowering.units.size());
  emit_units(out, lowering.units, {may_repeat, [&] { return out.launches.size(); }, copy});
  const bool is_general = !out.varying_axes.empty();
  if (family != nullptr) choose_arguments(out.launches, *family, is_general);
  out.add_values_to(lowering.graph);
  return {std::move(lowering.graph), std::move(lowering.storage), std::move(out.launches), is_general, family,
          std::move(overwrites)};
}

}  // namespace weft::cuda
