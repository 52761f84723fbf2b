#include "backend/cuda/execution/calls.h"

#include "backend/cuda/runtime/kernels.h"
#include "backend/cuda/runtime/memory.h"

namespace weft::cuda {
namespace {

class KernelCall final : public Call {
 public:
  KernelCall(const Launch& launch, CUfunction kernel) : launch_(launch), kernel_(kernel) {
    constexpr std::int64_t kSharedWithoutAsking = 32 << 10;
    if (launch.shared_bytes > kSharedWithoutAsking) {
      require_success(driver().cuFuncSetAttribute(kernel, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                                  static_cast<int>(launch.shared_bytes)),
                      "give a kernel its shared memory");
    }
  }

  void queue(std::span<CUdeviceptr> arguments, CUdeviceptr, CUstream stream) const override {
    std::vector<void*> parameters;
    for (CUdeviceptr& argument : arguments) parameters.push_back(&argument);
    const CUresult result = driver().cuLaunchKernel(kernel_, launch_.blocks, 1, 1, launch_.threads, 1, 1,
                                                    launch_.shared_bytes, stream, parameters.data(), nullptr);
    if (result != CUDA_SUCCESS) require_success(result, "launch " + launch_.info.name);
  }

 private:
  const Launch& launch_;
  CUfunction kernel_;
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

std::vector<std::unique_ptr<Call>> make_calls(const Program& program, Precision precision) {
  std::vector<std::string_view> sources;
  for (const Launch& launch : program.launches) {
    if (launch.maker == Maker::Generated) sources.push_back(launch.source);
  }
  auto lock = Device::get().lock();
  trim_cached_memory();
  lock.unlock();
  const std::vector<CUfunction> kernels = load_kernels(sources);
  lock.lock();
  std::vector<std::unique_ptr<Call>> calls;
  auto kernel = kernels.begin();
  for (const Launch& launch : program.launches) {
    calls.push_back(launch.maker == Maker::Generated ? std::make_unique<KernelCall>(launch, *kernel++)
                    : launch.maker == Maker::Cublas  ? make_cublas_call(program.graph, launch, precision)
                    : launch.maker == Maker::Cudnn   ? make_cudnn_call(program.graph, launch, precision)
                                                     : std::make_unique<HostCall>(program.graph, launch.anchor));
  }
  return calls;
}

}  // namespace weft::cuda
