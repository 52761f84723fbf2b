#include "backend/cuda/cuda_backend.h"

#include "backend/cuda/device_access.h"
#include "backend/cuda/execution/choose_plan.h"
#include "backend/cuda/libraries/call.h"
#include "backend/cuda/runtime/compiler.h"
#include "backend/cuda/runtime/memory.h"
#include "core/check.h"

namespace weft::cuda {
namespace {

// Whether a library loads, and its version or else the reason.
template <std::string (*version)()>
const std::pair<bool, std::string>& library_status() {
  static const auto* status = []() -> std::pair<bool, std::string>* {
    try {
      return new std::pair(true, version());
    } catch (const Error& error) {
      return new std::pair(false, fmt::format("slower kernels stand in for a library: {}", error.what()));
    }
  }();
  return *status;
}

class CudaBackend final : public Backend {
 public:
  CudaBackend() : target_(Device::get().target), compiler_(compiler_version()) {
    target_.has_cublas = [] { return library_status<cublas_version>().first; };
    target_.has_cudnn = [] { return library_status<cudnn_version>().first; };
  }

  std::string_view name() const override { return "cuda"; }
  std::string description() const override {
    const Device& device = Device::get();
    return fmt::format("{}, {} GiB; NVRTC {}; {}; {}", device.name, device.memory_bytes >> 30, compiler_,
                       library_status<cublas_version>().second, library_status<cudnn_version>().second);
  }
  std::unique_ptr<Plan> compile(Graph graph, const PlanOptions& options) const override {
    return choose_plan(std::move(graph), options, target_);
  }
  Capabilities capabilities() const override { return {.composites = {Prim::Dequantize, Prim::QuantizedMatMul}}; }
  void run_together(const std::function<void()>& work) const override { submit_together(work); }

 private:
  Target target_;
  std::string compiler_;
};

}  // namespace

const Backend& backend() {
  static const auto* instance = new CudaBackend;
  return *instance;
}

void prefer_device(int index) { Device::prefer(index); }

void* current_stream() {
  const auto lock = Device::get().lock();
  return flushed_stream();
}

void* device_address(const BufferPtr& buffer) {
  const auto lock = Device::get().lock();
  return as_pointer(resident_address(*buffer));
}

BufferPtr allocate_on_device(std::size_t bytes) {
  const auto lock = Device::get().lock();
  return Buffer::on_device(std::make_shared<DeviceBlock>(bytes), bytes);
}

}  // namespace weft::cuda
