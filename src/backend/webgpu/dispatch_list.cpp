#include "backend/webgpu/dispatch_list.h"

#include "backend/gpu/codegen/repeats.h"
#include "backend/gpu/lowering/passes.h"
#include "backend/gpu/web/binding_limit.h"
#include "backend/webgpu/kernels/composites.h"

namespace weft::webgpu {
namespace {

DispatchList lower_to_dispatches(Graph graph, const PlanOptions& options, const plan::FusionPolicy& policy,
                                 const DeviceLimits& limits) {
  const DeviceTraits device{.group_size = kGroupSize,
                            .busy_threads = kEnoughThreads,
                            .most_buffers = static_cast<std::size_t>(limits.storage_buffers),
                            .uniform_elements = kVectorBytes / kWordBytes};
  Lowering lowering = make_tasks(std::move(graph), options, device, policy);
  if (options.optimize) {
    if (options.allows("elide_copies")) elide_copies(lowering);
    if (options.allows("fuse_rows")) fuse_rows(lowering);
    if (options.allows("fuse_reduction_inputs")) fuse_reduction_inputs(lowering);
    if (options.allows("batch_elementwise")) batch_elementwise(lowering);
  }
  ShaderEmitter out(lowering, options, limits);
  // In float16, a product binds a packed copy of its weights, so its dispatch cannot be copied for other weights.
  const auto may_repeat = [&](const Unit& unit) {
    const GraphNode* anchor = lowering.anchor_of(unit.tasks[0]);
    const bool multiplies = anchor != nullptr && (anchor->is(Prim::MatMul) || anchor->is(PrimKind::Convolution));
    return !multiplies || options.precision != Precision::Float16;
  };
  const auto copy = [&](std::size_t index, const auto& rename) {
    Dispatch dispatch = out.dispatches[index];
    for (ValueId& value : dispatch.buffers) rename(value);
    for (ValueId& value : dispatch.uniforms) rename(value);
    out.dispatches.push_back(std::move(dispatch));
  };
  emit_units(out, lowering.units, {may_repeat, [&] { return out.dispatches.size(); }, copy});
  out.add_values_to(lowering.graph);
  DispatchList list{std::move(lowering.graph), std::move(lowering.storage), {}, std::move(out.dispatches)};
  for (const GraphNode& node : list.graph.nodes) list.values.push_back(value_of(node));
  return list;
}

void check_sizes(const DispatchList& list, const DeviceLimits& limits) {
  for (const Dispatch& dispatch : list.dispatches) {
    for (const ValueId id : dispatch.buffers) {
      const std::int64_t bytes = list.values[id].elements * std::int64_t{kWordBytes};
      if (bytes <= limits.buffer_bytes) continue;
      fail("WebGPU: {} {} needs a buffer of {} bytes, but the adapter's limit is {}", dispatch.info.name,
           dispatch.info.detail, bytes, limits.buffer_bytes);
    }
  }
}

}  // namespace

void ShaderEmitter::emit_task(const Task& task) {
  if (task.anchor == kNoValue) return Emitter::emit_task(task);
  const Kernel kernel{*this, task};
  // clang-format off
  switch (kernel.node().prim) {
    case Prim::Scatter: return emit_sorting_scatter(*this, task);
    case Prim::TopK: return emit_sorting_top_k(*this, task);
    case Prim::MatMul: return lower_matmul(kernel);
    case Prim::Conv: case Prim::ConvGradInput: case Prim::ConvGradFilter: return lower_convolution(kernel);
    case Prim::Attention: return lower_attention(kernel);
    case Prim::IntegerMatMul: return lower_integer_matmul(kernel);
    case Prim::QuantizedMatMul: return lower_quantized_matmul(kernel);
    default: return Emitter::emit_task(task);
  }
  // clang-format on
}

DispatchList make_dispatch_list(Graph graph, const PlanOptions& options, const DeviceLimits& limits) {
  constexpr int kMostAnchorOperands = 4;
  graph = simplify_graph(std::move(graph), options);
  // An attention takes no epilogue, since its masks may need all the bindings.
  const auto takes_epilogue = [](const Graph& g, ValueId id) {
    return !g[id].is(Prim::Concat) && !g[id].is(Prim::Attention);
  };
  const plan::FusionPolicy generous{.takes_epilogue = takes_epilogue,
                                    .max_stores = std::min(limits.storage_buffers / 2, 8)};
  plan::FusionPolicy strict = generous;
  strict.max_stores = std::min(generous.max_stores, kMostAnchorOperands);
  strict.max_loads = limits.storage_buffers - kMostAnchorOperands - 1;
  const auto lower = [&](Graph copy, const plan::FusionPolicy& policy) {
    return lower_to_dispatches(std::move(copy), options, policy, limits);
  };
  const auto fits = [&](const DispatchList& list) {
    return std::all_of(list.dispatches.begin(), list.dispatches.end(), [&](const Dispatch& dispatch) {
      return std::ssize(dispatch.buffers) <= limits.storage_buffers;
    });
  };
  DispatchList list = lower_within_binding_limit(std::move(graph), generous, strict, lower, fits);
  check_sizes(list, limits);
  return list;
}

}  // namespace weft::webgpu
