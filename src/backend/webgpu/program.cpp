#include "backend/webgpu/program.h"

#include "backend/webgpu/kernels/kernels.h"
#include "core/check.h"

namespace weft::webgpu {
namespace {

// Complex values are only ever moved, so each can be a pair of floats along a new last axis.
void split_complex_values(Graph& graph) {
  const auto whole_axis = [](auto attrs) {
    attrs.begin.push_back(0);
    attrs.step.push_back(1);
    return attrs;
  };
  for (GraphNode& node : graph.nodes) {
    if (node.dtype() != DType::Complex64) continue;
    if (node.is(Prim::Slice)) node.attrs = whole_axis(node.as<SliceAttrs>());
    if (node.is(Prim::Pad)) node.attrs = whole_axis(node.as<PadAttrs>());
    if (node.is(Prim::Transpose)) {
      node.attrs = TransposeAttrs{Shape(node.as<TransposeAttrs>().permutation).append({node.shape().rank()})};
    }
    node.type = {node.shape().append({2}), DType::Float32};
  }
}

void lower_anchor(const Kernel& kernel) {
  // clang-format off
  switch (kernel.node().prim) {
    case Prim::Iota: return lower_iota(kernel);
    case Prim::Random: return lower_random(kernel);
    case Prim::Pad: return lower_pad(kernel);
    case Prim::Concat: return lower_concat(kernel);
    case Prim::Gather: return lower_gather(kernel);
    case Prim::Scatter: return lower_scatter(kernel);
    case Prim::TopK: return lower_top_k(kernel);
    case Prim::SearchSorted: return lower_search_sorted(kernel);
    case Prim::Reduce: return lower_reduce(kernel);
    case Prim::ArgReduce: return lower_arg_reduce(kernel);
    case Prim::Scan: return lower_scan(kernel);
    case Prim::Softmax: case Prim::LogSoftmax: return lower_softmax(kernel);
    case Prim::Normalize: return lower_normalize(kernel);
    case Prim::MatMul: return lower_matmul(kernel);
    case Prim::Conv: case Prim::ConvGradInput: case Prim::ConvGradFilter: return lower_convolution(kernel);
    case Prim::Pool: return lower_pool(kernel);
    case Prim::PoolGrad: return lower_pool_gradient(kernel);
    case Prim::Resize: return lower_resize(kernel);
    case Prim::ResizeGrad: return lower_resize_gradient(kernel);
    case Prim::Fft: return lower_fft(kernel);
    case Prim::Host: return kernel.program.dispatches.push_back({kernel.index});
    case Prim::Input: case Prim::Constant: case Prim::Unary: case Prim::Binary: case Prim::Compare: case Prim::Select:
    case Prim::Cast: case Prim::Reshape: case Prim::Transpose: case Prim::Broadcast: case Prim::Slice: case Prim::Loop:
    case Prim::DynamicScale: case Prim::Quantize: case Prim::Dequantize: case Prim::IntegerMatMul:
    case Prim::QuantizedMatMul: case Prim::RmsNormalize: case Prim::Rotate: case Prim::Attention: case Prim::AttentionGrad:
    case Prim::LoopResult: case Prim::Pack: case Prim::AllReduce: fail("WebGPU has no kernel for {}", name_of(kernel.node()));
  }
  // clang-format on
}

Program lower(Graph graph, const plan::FusionPolicy& policy, const DeviceLimits& limits) {
  Program program{plan::make_schedule(std::move(graph), policy)};
  for (const GraphNode& node : program.schedule.graph.nodes) {
    program.values.push_back({node.dtype(), node.type.elements(), node.is_leaf(), node.constant});
  }
  for (int index = 0; index < std::ssize(program.schedule.steps); ++index) {
    const Kernel kernel{program, index, limits};
    kernel.step().anchor == kNoValue ? lower_region(kernel) : lower_anchor(kernel);
  }
  return program;
}

void check_sizes(const Program& program, const DeviceLimits& limits) {
  for (const Dispatch& dispatch : program.dispatches) {
    for (const ValueId id : dispatch.buffers) {
      const std::int64_t bytes = program.values[id].elements * std::int64_t{kWordBytes};
      if (bytes <= limits.buffer_bytes) continue;
      const plan::Step& step = program.schedule.steps[dispatch.step];
      fail("WebGPU: {} {} needs a buffer of {} bytes, but the adapter's limit is {}",
           plan::step_name(program.schedule.graph, step), plan::step_shapes(program.schedule.graph, step), bytes,
           limits.buffer_bytes);
    }
  }
}

}  // namespace

Program make_program(Graph graph, const PlanOptions& options, const DeviceLimits& limits) {
  constexpr int kMostAnchorOperands = 4;
  split_complex_values(graph);
  plan::FusionPolicy policy{
      .fuse = options.optimize,
      .takes_epilogue = [](const Graph& g, ValueId id) { return !g[id].is(Prim::Concat) && !g[id].is(Prim::Host); },
      .strided_inner_loads = true,
      .max_stores = std::min(limits.storage_buffers / 2, 8)};
  const auto fits = [&](const Dispatch& dispatch) { return std::ssize(dispatch.buffers) <= limits.storage_buffers; };
  // Loads of uniforms, and loads of one value, need no binding each. So most graphs fit under the generous policy.
  Program program = lower(graph, policy, limits);
  if (!std::all_of(program.dispatches.begin(), program.dispatches.end(), fits)) {
    policy.max_stores = std::min(policy.max_stores, kMostAnchorOperands);
    policy.max_loads = limits.storage_buffers - kMostAnchorOperands - 1;
    program = lower(std::move(graph), policy, limits);
  }
  check_sizes(program, limits);
  return program;
}

}  // namespace weft::webgpu
