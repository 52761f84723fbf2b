#include "backend/webgl/draw_list.h"

#include "backend/gpu/lowering/passes.h"
#include "backend/gpu/web/binding_limit.h"
#include "backend/webgl/fit_graph.h"
#include "backend/webgl/kernels/kernels.h"

namespace weft::webgl {
namespace {

/// Work is split until there are about this many fragments. Each split costs a draw, and WebGL's GPUs are often small.
constexpr std::int64_t kBusyFragments = 8192;
/// A system resets a GPU that spends seconds in one draw, and Mesa's llvmpipe ends a fragment's loops after 65,535
/// steps.
constexpr std::int64_t kLongestFragmentLoop = 8192;

DrawList lower_to_draws(Graph graph, const PlanOptions& options, const plan::FusionPolicy& policy,
                        const DeviceLimits& limits) {
  const DeviceTraits device{.group_size = 1,
                            .busy_threads = kBusyFragments,
                            .most_buffers = static_cast<std::size_t>(limits.texture_units),
                            .gathers_only = true,
                            .longest_loop = kLongestFragmentLoop};
  Lowering lowering = make_tasks(std::move(graph), options, device, policy);
  if (options.optimize && options.allows("fuse_reduction_inputs")) fuse_reduction_inputs(lowering);
  DrawEmitter out(lowering, limits);
  for (int index = 0; index < std::ssize(lowering.units); ++index) out.emit_unit(index);
  out.add_values_to(lowering.graph);
  return {std::move(lowering.graph), std::move(lowering.storage), std::move(out.draws)};
}

}  // namespace

void DrawEmitter::emit_task(const Task& task) {
  if (task.anchor == kNoValue) return Emitter::emit_task(task);
  // clang-format off
  switch (node(task).prim) {
    case Prim::Concat: return draw_concat(*this, task);
    case Prim::Pad: return draw_pad(*this, task);
    case Prim::Scan: return draw_scan(*this, task);
    case Prim::Scatter: return emit_sorting_scatter(*this, task);
    case Prim::TopK: return emit_sorting_top_k(*this, task);
    case Prim::MatMul: return draw_matmul(*this, task);
    case Prim::Conv: case Prim::ConvGradInput: case Prim::ConvGradFilter: return draw_convolution(*this, task);
    default: return Emitter::emit_task(task);
  }
  // clang-format on
}

DrawList make_draw_list(Graph graph, const PlanOptions& options, const DeviceLimits& limits) {
  constexpr int kMostAnchorTextures = 4;
  graph = fit_graph(simplify_graph(std::move(graph), options), options);
  const auto takes_epilogue = [](const Graph& g, ValueId id) { return !g[id].is(Prim::Concat); };
  const plan::FusionPolicy generous{.takes_epilogue = takes_epilogue, .max_stores = limits.targets};
  plan::FusionPolicy strict = generous;
  strict.max_loads = limits.texture_units - kMostAnchorTextures;
  const auto lower = [&](Graph copy, const plan::FusionPolicy& policy) {
    return lower_to_draws(std::move(copy), options, policy, limits);
  };
  const auto fits = [&](const DrawList& list) {
    return std::all_of(list.draws.begin(), list.draws.end(),
                       [&](const Draw& draw) { return std::ssize(draw.textures) <= limits.texture_units; });
  };
  return lower_within_binding_limit(std::move(graph), generous, strict, lower, fits);
}

}  // namespace weft::webgl
