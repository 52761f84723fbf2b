#include "backend/cpu/lowering.h"

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>
#include <utility>

#include "backend/cpu/attention/attention_kernels.h"
#include "backend/cpu/convolution/separable_chain.h"
#include "backend/cpu/elementwise/elementwise_kernels.h"
#include "backend/cpu/elementwise/region_code.h"
#include "backend/cpu/gemm/matmul.h"
#include "backend/cpu/gemm/shared_packing.h"
#include "backend/cpu/host_kernel.h"
#include "backend/cpu/loop_kernel.h"
#include "backend/cpu/merged_products.h"
#include "backend/cpu/movement/movement_kernels.h"
#include "backend/cpu/products/product_kernels.h"
#include "backend/cpu/quantized/quantized_kernels.h"
#include "backend/cpu/reduction/reduction_kernels.h"
#include "backend/cpu/window/window_kernels.h"
#include "core/check.h"

namespace weft::cpu {
namespace {

bool takes_epilogue(const Graph& graph, ValueId anchor) {
  const GraphNode& node = graph[anchor];
  return node.dtype() == DType::Float32 && traits_of(node.prim).takes_epilogue;
}

KernelPtr make_step_kernel(const KernelSpec& spec) {
  if (spec.step.anchor == kNoValue) return is_plain_copy(spec.step) ? make_copy_kernel(spec) : make_region_kernel(spec);
  const GraphNode& node = spec.anchor();
  const bool only_moves =
      node.is(PrimKind::Reshape) || node.is(PrimKind::View) || node.is(PrimKind::Copy) || node.is(Prim::Gather);
  if (!only_moves && !node.is(PrimKind::Composite) && spec.graph().touches_extended(spec.step.anchor))
    return make_extended_kernel(spec);
  switch (node.prim) {
      // clang-format off
    case Prim::Iota: return make_iota_kernel(spec);
    case Prim::Random: return make_random_kernel(spec);
    case Prim::Reshape: case Prim::Transpose: case Prim::Broadcast: case Prim::Slice: return make_copy_kernel(spec);
    case Prim::Pad: return make_pad_kernel(spec);
    case Prim::Concat: return make_concat_kernel(spec);
    case Prim::Gather: return make_gather_kernel(spec);
    case Prim::Scatter: return make_scatter_kernel(spec);
    case Prim::TopK: return make_top_k_kernel(spec);
    case Prim::SearchSorted: return make_search_sorted_kernel(spec);
    case Prim::Reduce: return make_reduce_kernel(spec);
    case Prim::ArgReduce: return make_arg_reduce_kernel(spec);
    case Prim::Scan: return make_scan_kernel(spec);
    case Prim::Softmax: case Prim::LogSoftmax: case Prim::Normalize: case Prim::RmsNormalize: return make_row_kernel(spec);
    case Prim::Pool: return make_pool_kernel(spec);
    case Prim::PoolGrad: return make_pool_grad_kernel(spec);
    case Prim::Resize: return make_resize_kernel(spec);
    case Prim::ResizeGrad: return make_resize_grad_kernel(spec);
    case Prim::Fft: return make_fft_kernel(spec);
    case Prim::Host: case Prim::Dequantize: return make_host_kernel(spec);
    case Prim::DynamicScale: return make_dynamic_scale_kernel(spec);
    case Prim::Quantize: return make_quantize_kernel(spec);
    case Prim::IntegerMatMul: return make_integer_product(spec);
    case Prim::QuantizedMatMul: return make_quantized_product(spec);
    case Prim::Rotate: return make_rotate_kernel(spec);
    case Prim::Attention: return make_attention_kernel(spec);
    case Prim::AttentionGrad: return make_attention_gradient_kernel(spec);
    case Prim::MatMul: case Prim::Conv: case Prim::ConvGradInput: case Prim::ConvGradFilter: return make_product_kernel(spec);
    case Prim::Pack: return make_pack_kernel(spec);
    case Prim::Input: case Prim::Constant: case Prim::Unary: case Prim::Binary: case Prim::Compare: case Prim::Select:
    case Prim::Cast: case Prim::Loop: case Prim::LoopResult: case Prim::AllReduce: break;
      // clang-format on
  }
  fail("internal error: the CPU has no kernel for {}", name_of(spec.anchor()));
}

KernelPtr make_launch_kernel(const plan::Schedule& schedule, const Launch& launch, const PlanOptions& options) {
  if (launch.is_merged()) {
    std::vector<KernelPtr> parts;
    for (const int step : launch.steps) parts.push_back(make_step_kernel({schedule, schedule.steps[step], options}));
    return make_merged_kernel(schedule, launch, std::move(parts));
  }
  if (launch.steps.size() > 1) return make_separable_chain(schedule, launch.steps, options);
  const KernelSpec spec{schedule, schedule.steps[launch.steps[0]], options};
  const bool is_loop = spec.step.anchor != kNoValue && spec.anchor().is(Prim::Loop);
  return is_loop ? make_loop_kernel(spec, launch.outputs) : make_step_kernel(spec);
}

/// One launch for each step, except that a separable chain is a single launch. That takes the place of the chain's last
/// step, where all its inputs are ready.
std::vector<Launch> list_launches(const plan::Schedule& schedule, const PlanOptions& options) {
  std::vector<Launch> launches(schedule.steps.size());
  for (int i = 0; i < std::ssize(launches); ++i) launches[i].steps = {i};
  for (std::vector<int>& chain : find_separable_chains(schedule, options)) {
    for (const int step : chain) launches[step].steps.clear();
    launches[chain.back()].steps.swap(chain);
  }
  std::vector<Launch*> loops(schedule.graph.nodes.size());
  for (Launch& launch : launches) {
    const ValueId anchor = launch.steps.empty() ? kNoValue : schedule.steps[launch.steps[0]].anchor;
    if (anchor == kNoValue || !schedule.graph[anchor].is(PrimKind::Loop)) continue;
    if (schedule.graph[anchor].is(Prim::Loop)) {
      loops[anchor] = &launch;
    } else {
      // A loop's launch writes all its results.
      loops[schedule.graph[anchor].inputs[0]]->outputs.push_back(anchor);
      launch.steps.clear();
    }
  }
  std::erase_if(launches, [](const Launch& launch) { return launch.steps.empty(); });
  for (Launch& launch : launches) {
    for (const int index : launch.steps) {
      const std::vector<ValueId>& inputs = schedule.steps[index].inputs;
      launch.inputs.insert(launch.inputs.end(), inputs.begin(), inputs.end());
    }
    if (!launch.outputs.empty()) continue;
    for (const plan::Store& store : schedule.steps[launch.steps.back()].region.stores)
      launch.outputs.push_back(store.value);
  }
  return launches;
}

/// The order in which kernels are made. Packing a weight briefly holds it twice, so the largest go first, while little
/// else is in memory. That also lets the threads finish together.
std::vector<Launch*> largest_constants_first(LoweredGraph& lowered) {
  const Graph& graph = lowered.schedule.graph;
  const auto largest = [&](const Launch* launch) {
    std::size_t bytes = 0;
    for (const ValueId input : launch->inputs) {
      if (graph[input].constant) bytes = std::max(bytes, graph[input].constant->bytes());
    }
    return bytes;
  };
  std::vector<Launch*> queue;
  for (Launch& launch : lowered.launches) queue.push_back(&launch);
  std::sort(queue.begin(), queue.end(), [&](const Launch* a, const Launch* b) { return largest(a) > largest(b); });
  return queue;
}

/// Packs weights on all threads, and lets each go as soon as it is packed, so that a model is never in memory twice.
void make_kernels(LoweredGraph& lowered, const PlanOptions& options) {
  Graph& graph = lowered.schedule.graph;
  std::vector<int> readers(graph.nodes.size());
  for (const ValueId output : graph.outputs) ++readers[lowered.schedule.storage[output]];
  std::int64_t constant_elements = 0;
  for (const Launch& launch : lowered.launches) {
    for (const ValueId input : launch.inputs) {
      if (readers[input]++ == 0 && graph[input].is(Prim::Constant)) constant_elements += graph[input].type.elements();
    }
  }
  for (ValueId id = 0; id < graph.size(); ++id) {
    if (readers[id] == 0) graph[id].constant = nullptr;
  }

  constexpr std::int64_t kWorthThreads = 1 << 17;
  std::mutex mutex;
  std::exception_ptr failure;
  Workers workers(constant_elements >= kWorthThreads ? options.threads : 1);
  const std::vector<Launch*> queue = largest_constants_first(lowered);
  std::atomic<std::size_t> next = 0;
  workers.run(std::ssize(queue), [&](std::int64_t, int) {
    Launch& launch = *queue[next++];
    try {
      launch.kernel = make_launch_kernel(lowered.schedule, launch, options);
    } catch (...) {
      const std::lock_guard lock(mutex);
      failure = std::current_exception();
      return;
    }
    for (const int absorbed : launch.kernel->traits.absorbed_inputs) {
      const ValueId value = std::exchange(launch.inputs[absorbed], kNoValue);
      const std::lock_guard lock(mutex);
      if (value == kNoValue || --readers[value] > 0) continue;
      BufferPtr constant = std::move(graph[value].constant);
      if (constant != nullptr && !constant->on_host()) lowered.constants.push_back(std::move(constant));
    }
  });
  if (failure) std::rethrow_exception(failure);
}

}  // namespace

LoweredGraph lower(Graph graph, const PlanOptions& options) {
  const plan::FusionPolicy policy{
      .fuse = options.optimize && options.allows("fuse"),
      .takes_epilogue = takes_epilogue,
      .max_instructions = kMaxRegionInstructions,
      .max_loads = kMaxRegionLoads,
      .max_stores = kMaxRegionStores,
  };
  // Kernels keep pointers into constants, and no tensor may have held a folded one yet.
  for (const GraphNode& node : graph.nodes) {
    if (node.constant != nullptr) node.constant->publish();
  }
  share_packing(graph, options);
  multiply_first_rows_in_place(graph);
  LoweredGraph lowered{plan::make_schedule(std::move(graph), policy)};
  lowered.launches = list_launches(lowered.schedule, options);
  merge_products(lowered.schedule, lowered.launches, options);
  make_kernels(lowered, options);
  return lowered;
}

}  // namespace weft::cpu
