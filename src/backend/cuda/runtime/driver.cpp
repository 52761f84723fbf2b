#include "backend/cuda/runtime/driver.h"

#include "core/check.h"

namespace weft::cuda {
namespace {

std::atomic<int> preferred_device = 0;

}  // namespace

const Driver& driver() {
  static const auto* loaded = new Driver;
  return *loaded;
}

void require_success(CUresult result, std::string_view doing) {
  if (result == CUDA_SUCCESS) return;
  const char* reason = nullptr;
  driver().cuGetErrorString(result, &reason);
  fail("cuda: cannot {}: {}", doing, reason != nullptr ? reason : "unknown error");
}

Device::Device() {
  const Driver& api = driver();
  require_success(api.cuInit(0), "start the driver");
  int count = 0;
  require_success(api.cuDeviceGetCount(&count), "count the GPUs");
  if (count == 0) fail("cuda: the driver sees no GPU");
  CUdevice device = 0;
  require_success(api.cuDeviceGet(&device, preferred_device % count), "open the GPU");
  const auto attribute = [&](CUdevice_attribute which) {
    int value = 0;
    require_success(api.cuDeviceGetAttribute(&value, which, device), "ask about the GPU");
    return value;
  };
  target = {10 * attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
            attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
            attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)};
  char text[256] = {};
  require_success(api.cuDeviceGetName(text, sizeof text - 1, device), "ask about the GPU");
  name = text;
  constexpr int kOldestArchitecture = 75;
  if (target.architecture < kOldestArchitecture) fail("cuda: {} is too old; compute capability 7.5 is the least", name);
  require_success(api.cuDeviceTotalMem(&memory_bytes, device), "ask about the GPU");
  require_success(api.cuDevicePrimaryCtxRetain(&context, device), "make a context");
  require_success(api.cuCtxSetCurrent(context), "use the context");
  for (CUstream* made : {&stream, &capture_stream})
    require_success(api.cuStreamCreate(made, CU_STREAM_NON_BLOCKING), "make a stream");
}

Device& Device::get() {
  static auto* device = new Device;
  return *device;
}

void Device::prefer(int index) { preferred_device = std::max(index, 0); }

std::unique_lock<std::recursive_mutex> Device::lock() {
  require_success(driver().cuCtxSetCurrent(context), "use the context");
  return std::unique_lock(mutex_);
}

CUevent Device::make_event(unsigned flags) {
  CUevent event = nullptr;
  require_success(driver().cuEventCreate(&event, flags), "make an event");
  return event;
}

}  // namespace weft::cuda
