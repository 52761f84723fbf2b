// The buffers of a GPU, as calls to JavaScript. js/src/wasm/gpu_host.ts is the other side.
#pragma once

#include "backend/gpu/web/device.h"

namespace weft::wasm {

void create_host_buffer(gpu::BufferId buffer, gpu::Extent extent);
void destroy_host_buffer(gpu::BufferId buffer);
void write_host_buffer(gpu::BufferId buffer, const void* data, std::size_t bytes);
bool read_host_buffer(gpu::BufferId buffer, void* data, std::size_t bytes);

/// `Device` is that of WebGPU or of WebGL.
template <class Device>
class HostDevice : public Device {
 public:
  using Device::Device;

  void create_buffer(gpu::BufferId buffer, gpu::Extent extent) override { create_host_buffer(buffer, extent); }
  void destroy_buffer(gpu::BufferId buffer) override { destroy_host_buffer(buffer); }
  void write(gpu::BufferId buffer, const void* data, std::size_t bytes) override {
    write_host_buffer(buffer, data, bytes);
  }
  bool read(gpu::BufferId buffer, void* data, std::size_t bytes) override {
    return read_host_buffer(buffer, data, bytes);
  }
};

}  // namespace weft::wasm
