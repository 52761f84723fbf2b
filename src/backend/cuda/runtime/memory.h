// Device memory, and transfers through pinned host memory. Callers hold the device's lock.
#pragma once

#include "backend/cuda/runtime/driver.h"
#include "core/buffer.h"

namespace weft::cuda {

/// Every block of device memory is aligned and padded to this many bytes.
inline constexpr std::size_t kDeviceAlignment = 256;

class ResidentMemory : public DeviceMemory {
 public:
  /// Where the elements lie, in row-major order without gaps.
  virtual CUdeviceptr address() const = 0;
  void download(void* host, std::size_t bytes) const final;
};

/// Memory from a caching allocator, since the driver's own allocating and freeing wait for the GPU.
class DeviceBlock final : public ResidentMemory {
 public:
  explicit DeviceBlock(std::size_t bytes);
  DeviceBlock(const DeviceBlock&) = delete;
  DeviceBlock& operator=(const DeviceBlock&) = delete;
  ~DeviceBlock() override;

  CUdeviceptr address() const override { return address_; }

 private:
  std::size_t bytes_;
  CUdeviceptr address_;
};

/// Gives a large cache back to the driver, which needs memory of its own for kernels, libraries and graphs.
void trim_cached_memory();

/// Returns once `from` may be changed, which is mostly before the GPU has it.
void upload(CUdeviceptr to, const void* from, std::size_t bytes);
void download(void* to, CUdeviceptr from, std::size_t bytes);

/// 0 if the buffer is not on the device.
CUdeviceptr address_if_resident(const Buffer& buffer);
/// Uploads the buffer if need be. It stays there for as long as it lives.
CUdeviceptr resident_address(const Buffer& buffer);

}  // namespace weft::cuda
