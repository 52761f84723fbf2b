// A launch, made ready to run.
#pragma once

#include <memory>
#include <span>

#include "backend/cuda/codegen/launch_list.h"
#include "backend/cuda/runtime/launch_queue.h"

namespace weft::cuda {

class Call {
 public:
  Call() = default;
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  virtual ~Call() = default;

  /// The caller holds the device's lock.
  virtual void queue(std::span<CUdeviceptr> arguments, CUdeviceptr workspace, CUstream stream) const = 0;
  /// The same for the device's stream, but a generated kernel may be held back.
  virtual void queue_soon(std::vector<CUdeviceptr> arguments, CUdeviceptr workspace) const {
    queue(arguments, workspace, flushed_stream());
  }

  std::size_t workspace_bytes = 0;
};

template <class T = void>
T* as_pointer(CUdeviceptr address) {
  return reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr)
}

/// Such as "cuBLASLt 13.1.0". Each throws if its library cannot be loaded.
std::string cublas_version();
std::string cudnn_version();

std::unique_ptr<Call> make_cublas_call(const Graph& graph, const Launch& launch, Precision precision);
std::unique_ptr<Call> make_cudnn_call(const Graph& graph, const Launch& launch, Precision precision);

}  // namespace weft::cuda
