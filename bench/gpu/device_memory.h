#pragma once

#include <atomic>
#include <cstdint>
#include <thread>

namespace bench {

/// Watches how much of the first GPU's memory is in use, as nvidia-smi reports it. So it counts the context, the
/// libraries and their kernels as well as the tensors.
class DeviceMemoryWatch {
 public:
  DeviceMemoryWatch();
  DeviceMemoryWatch(const DeviceMemoryWatch&) = delete;
  DeviceMemoryWatch& operator=(const DeviceMemoryWatch&) = delete;
  ~DeviceMemoryWatch();

  /// The most that has been in use, beyond what was when the watch began.
  std::uint64_t peak_bytes() const { return peak_; }

 private:
  std::atomic<std::uint64_t> peak_ = 0;
  std::atomic<bool> done_ = false;
  std::thread thread_;
};

}  // namespace bench
