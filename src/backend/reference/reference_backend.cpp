#include "backend/reference/reference_backend.h"

#include <cstring>

#include "backend/reference/kernels.h"
#include "core/check.h"

namespace weft::reference {
namespace {

class NodeByNodePlan final : public Plan {
 public:
  explicit NodeByNodePlan(Graph graph) : graph_(std::move(graph)), kernel_of_(graph_.nodes.size(), -1) {
    for (ValueId id = 0; id < graph_.size(); ++id) {
      const GraphNode& node = graph_[id];
      if (node.is_leaf()) continue;
      KernelInfo info{name_of(node), "-> " + to_string(node.shape()), graph_.flops(id)};
      for (const ValueId input : node.inputs) {
        if (kernel_of_[input] >= 0) info.reads.push_back(kernel_of_[input]);
      }
      kernel_of_[id] = static_cast<int>(kernels_.size());
      kernels_.push_back(std::move(info));
    }
  }

  void run(std::span<const BufferPtr> inputs, std::span<BufferPtr> outputs, const RunContext& context) const override {
    std::vector<BufferPtr> values(graph_.nodes.size());
    std::vector<int> uses = graph_.use_counts();
    for (std::size_t i = 0; i < inputs.size(); ++i) values[graph_.inputs[i]] = inputs[i];
    for (ValueId id = 0; id < graph_.size(); ++id) {
      const GraphNode& node = graph_[id];
      if (node.is(Prim::Constant)) values[id] = node.constant;
      if (node.is_leaf()) continue;
      context.throw_if_cancelled();
      const double start = now_ms();
      std::vector<ArrayView> operands;
      for (const ValueId input : node.inputs) operands.push_back({values[input]->data(), &graph_[input].type});
      values[id] = Buffer::allocate(node.type.bytes());
      compute(node, operands, values[id]->data());
      for (const ValueId input : node.inputs) {
        if (--uses[input] == 0) values[input] = nullptr;
      }
      if (context.observer != nullptr) context.observer->on_kernel(kernels_[kernel_of_[id]], start, now_ms() - start);
    }
    for (std::size_t i = 0; i < outputs.size(); ++i) outputs[i] = values[graph_.outputs[i]];
  }

  std::vector<KernelInfo> kernels() const override { return kernels_; }
  Footprint footprint() const override { return {.code = 2 * graph_.bytes()}; }

 private:
  Graph graph_;
  std::vector<int> kernel_of_;
  std::vector<KernelInfo> kernels_;
};

class ReferenceBackend final : public Backend {
 public:
  std::string_view name() const override { return "reference"; }
  std::string description() const override { return "plain scalar code, for checking the other back ends"; }
  Capabilities capabilities() const override { return {.extended_dtypes = true}; }
  std::unique_ptr<Plan> compile(Graph graph, const PlanOptions&) const override {
    return std::make_unique<NodeByNodePlan>(std::move(graph));
  }
};

}  // namespace

void compute(const Operation& op, std::span<const ArrayView> inputs, void* output) {
  const Call call{op, inputs, output};
  // clang-format off
  switch (op.prim) {
    case Prim::Input: case Prim::Constant: case Prim::Loop: case Prim::LoopResult: case Prim::Pack: case Prim::AllReduce:
    case Prim::QuantizedMatMul: case Prim::RmsNormalize: case Prim::Rotate: case Prim::Attention: case Prim::AttentionGrad:
      fail("{} is not computed", name_of(op));
    case Prim::Iota: return iota(call);
    case Prim::Random: return random(call);
    case Prim::Unary: case Prim::Binary: case Prim::Compare: case Prim::Select: case Prim::Cast: return elementwise(call);
    case Prim::Reshape: std::memcpy(output, inputs[0].data, op.type.bytes()); return;
    case Prim::Transpose: case Prim::Broadcast: case Prim::Slice: return strided_copy(call);
    case Prim::Pad: return pad(call);
    case Prim::Concat: return concat(call);
    case Prim::Gather: return gather(call);
    case Prim::Scatter: return scatter(call);
    case Prim::TopK: return top_k(call);
    case Prim::SearchSorted: return search_sorted(call);
    case Prim::Reduce: return reduce(call);
    case Prim::ArgReduce: return arg_reduce(call);
    case Prim::Scan: return scan(call);
    case Prim::Softmax: case Prim::LogSoftmax: return softmax(call);
    case Prim::Normalize: return normalize(call);
    case Prim::MatMul: return matmul(call);
    case Prim::Conv: case Prim::ConvGradInput: case Prim::ConvGradFilter: return convolution(call);
    case Prim::Pool: case Prim::PoolGrad: return pool(call);
    case Prim::Resize: case Prim::ResizeGrad: return resize(call);
    case Prim::Fft: return fft(call);
    case Prim::DynamicScale: return dynamic_scale(call);
    case Prim::Quantize: return quantize(call);
    case Prim::Dequantize: return dequantize(call);
    case Prim::IntegerMatMul: return integer_matmul(call);
    case Prim::Host: return op.as<HostAttrs>().kernel->run(inputs, op.type, output);
  }
  // clang-format on
}

const Backend& backend() {
  static const auto* instance = new ReferenceBackend;
  return *instance;
}

}  // namespace weft::reference
