#pragma once

#include <cuda.h>

#include <mutex>

#include "backend/cuda/lowering/lower.h"
#include "backend/cuda/runtime/nvidia_library.h"

namespace weft::cuda {

struct Driver {
  NvidiaLibrary library{"libcuda.so.1"};
  WEFT_IMPORT(cuCtxSetCurrent);
  WEFT_IMPORT(cuDeviceGet);
  WEFT_IMPORT(cuDeviceGetAttribute);
  WEFT_IMPORT(cuDeviceGetCount);
  WEFT_IMPORT(cuDeviceGetName);
  WEFT_IMPORT(cuDevicePrimaryCtxRetain);
  WEFT_IMPORT(cuDeviceTotalMem);
  WEFT_IMPORT(cuEventCreate);
  WEFT_IMPORT(cuEventElapsedTime);
  WEFT_IMPORT(cuEventRecord);
  WEFT_IMPORT(cuEventSynchronize);
  WEFT_IMPORT(cuFuncSetAttribute);
  WEFT_IMPORT(cuGetErrorString);
  WEFT_IMPORT(cuGraphAddKernelNode);
  WEFT_IMPORT(cuGraphCreate);
  WEFT_IMPORT(cuGraphDestroy);
  WEFT_IMPORT(cuGraphExecDestroy);
  WEFT_IMPORT(cuGraphExecKernelNodeSetParams);
  WEFT_IMPORT(cuGraphInstantiateWithFlags);
  WEFT_IMPORT(cuGraphLaunch);
  WEFT_IMPORT(cuInit);
  WEFT_IMPORT(cuLaunchKernel);
  WEFT_IMPORT(cuMemAlloc);
  WEFT_IMPORT(cuMemAllocHost);
  WEFT_IMPORT(cuMemFree);
  WEFT_IMPORT(cuMemcpy2DAsync);
  WEFT_IMPORT(cuMemcpyDtoHAsync);
  WEFT_IMPORT(cuMemcpyHtoDAsync);
  WEFT_IMPORT(cuModuleGetFunction);
  WEFT_IMPORT(cuModuleLoadData);
  WEFT_IMPORT(cuModuleUnload);
  WEFT_IMPORT(cuStreamBeginCapture);
  WEFT_IMPORT(cuStreamCreate);
  WEFT_IMPORT(cuStreamEndCapture);
  WEFT_IMPORT(cuStreamGetCaptureInfo_v3);
  WEFT_IMPORT(cuStreamSynchronize);
  WEFT_IMPORT(cuStreamUpdateCaptureDependencies_v2);
};

const Driver& driver();
/// Throws unless `result` is success. `doing` is such as "launch a kernel".
void require_success(CUresult result, std::string_view doing);

/// The process's one GPU. All work goes into one stream, so memory can be reused as soon as its last use is queued.
struct Device {
  /// Throws if there is none.
  static Device& get();
  static void prefer(int index);

  /// Held while work is queued. It makes the context current.
  [[nodiscard]] std::unique_lock<std::recursive_mutex> lock();
  static CUevent make_event(unsigned flags);

  CUcontext context = nullptr;
  CUstream stream = nullptr;
  /// Never runs anything: CUDA graphs are captured on it.
  CUstream capture_stream = nullptr;
  std::string name;
  std::size_t memory_bytes = 0;
  /// Its `has_cublas` and `has_cudnn` are not set. The back end sets them in its own copy.
  Target target;

 private:
  Device();
  std::recursive_mutex mutex_;
};

}  // namespace weft::cuda
