#include "backend/cuda/execution/calls.h"

#include "backend/cuda/runtime/kernels.h"
#include "backend/cuda/runtime/memory.h"

namespace weft::cuda {
namespace {

class KernelCall final : public Call {
 public:
  KernelCall(const Launch& launch, KernelPtr kernel) : launch_(launch), kernel_(std::move(kernel)) {
    if (launch.shared_bytes <= kernel_->shared_bytes) return;
    require_success(driver().cuFuncSetAttribute(kernel_->function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                                static_cast<int>(launch.shared_bytes)),
                    "give a kernel its shared memory");
    kernel_->shared_bytes = launch.shared_bytes;
  }

  void queue(std::span<CUdeviceptr> arguments, CUdeviceptr, CUstream stream) const override {
    const CUresult result = with_sizes({arguments.begin(), arguments.end()}).submit(stream);
    if (result != CUDA_SUCCESS) require_success(result, "launch " + launch_.info.name);
  }
  void queue_soon(std::vector<CUdeviceptr> arguments, CUdeviceptr) const override {
    hold_back(with_sizes(std::move(arguments)));
  }

 private:
  KernelLaunch with_sizes(std::vector<CUdeviceptr> arguments) const {
    for (std::size_t i = 0; i < launch_.sizes.size(); ++i) {
      if (kernel_->is_argument[i]) arguments.push_back(launch_.sizes[i]);
    }
    return {kernel_, static_cast<unsigned>(launch_.blocks), static_cast<unsigned>(launch_.threads),
            static_cast<unsigned>(launch_.shared_bytes), std::move(arguments)};
  }

  const Launch& launch_;
  KernelPtr kernel_;
};

class HostCall final : public Call {
 public:
  HostCall(const Graph& graph, ValueId id) : graph_(graph), node_(graph[id]) {}

  void queue(std::span<CUdeviceptr> arguments, CUdeviceptr, CUstream) const override {
    std::vector<BufferPtr> copies;
    std::vector<ArrayView> operands;
    for (const ValueId input : node_.inputs) {
      const BufferPtr& copy = copies.emplace_back(Buffer::allocate(graph_[input].type.bytes()));
      download(copy->data(), arguments[operands.size()], copy->bytes());
      operands.push_back({copy->data(), &graph_[input].type});
    }
    const BufferPtr result = Buffer::allocate(node_.type.bytes());
    node_.as<HostAttrs>().kernel->run(operands, node_.type, result->data());
    upload(arguments.back(), result->data(), result->bytes());
  }

 private:
  const Graph& graph_;
  const GraphNode& node_;
};

}  // namespace

std::vector<std::unique_ptr<Call>> make_calls(const LaunchList& list, Precision precision) {
  std::vector<const Launch*> generated;
  for (const Launch& launch : list.launches) {
    if (launch.provider == Provider::Generated) generated.push_back(&launch);
  }
  auto lock = Device::get().lock();
  trim_cached_memory();
  lock.unlock();
  const std::vector<KernelPtr> kernels = load_kernels(generated, list.is_general);
  lock.lock();
  std::vector<std::unique_ptr<Call>> calls;
  auto kernel = kernels.begin();
  for (const Launch& launch : list.launches) {
    calls.push_back(launch.provider == Provider::Generated ? std::make_unique<KernelCall>(launch, *kernel++)
                    : launch.provider == Provider::Cublas  ? make_cublas_call(list.graph, launch, precision)
                    : launch.provider == Provider::Cudnn   ? make_cudnn_call(list.graph, launch, precision)
                                                           : std::make_unique<HostCall>(list.graph, launch.anchor));
  }
  return calls;
}

}  // namespace weft::cuda
