#include "device_memory.h"

#include <algorithm>
#include <chrono>

#include "platform/shared_library.h"
#include "weft/error.h"

namespace bench {
namespace {

template <class... Arguments>
auto nvml_function(const char* name) {
  static const weft::platform::SharedLibrary library("libnvidia-ml.so.1", "NVIDIA's management library is missing");
  return library.find<int (*)(Arguments...)>(name);
}

void require_nvml(int status) {
  if (status != 0) throw weft::Error("NVML failed with status " + std::to_string(status));
}

}  // namespace

DeviceMemoryWatch::DeviceMemoryWatch() {
  struct Usage {
    std::uint64_t total, free, used;
  };
  void* device = nullptr;
  require_nvml(nvml_function("nvmlInit_v2")());
  require_nvml(nvml_function<unsigned, void**>("nvmlDeviceGetHandleByIndex_v2")(0, &device));
  const auto read_usage = nvml_function<void*, Usage*>("nvmlDeviceGetMemoryInfo");
  Usage before{};
  require_nvml(read_usage(device, &before));
  thread_ = std::thread([=, this] {
    for (Usage now{}; !done_ && read_usage(device, &now) == 0;) {
      peak_ = std::max<std::uint64_t>(peak_, now.used - std::min(now.used, before.used));
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
  });
}

DeviceMemoryWatch::~DeviceMemoryWatch() {
  done_ = true;
  thread_.join();
}

}  // namespace bench
