// The WebGPU device, as calls to JavaScript.
#include "backend/webgpu/webgpu_backend.h"
#include "platform/wasm/host.h"
#include "wasm/host_device.h"

WEFT_IMPORT(void, copyBuffer, (std::uint32_t from, std::uint32_t to, std::size_t offset, std::size_t bytes));
WEFT_IMPORT(void, addDispatch,
            (std::uint32_t program, const char* source, std::size_t source_size, std::uint32_t groups_x,
             std::uint32_t groups_y, const std::uint32_t* slots, std::size_t slot_count, std::size_t uniform_offset,
             std::size_t uniform_bytes));
WEFT_IMPORT(void, runProgram, (std::uint32_t program, const std::uint32_t* buffers, std::size_t count));
WEFT_IMPORT(void, destroyProgram, (std::uint32_t program));

namespace weft::wasm {
namespace {

using gpu::BufferId;
using webgpu::ProgramId;

class WebGpuDevice final : public HostDevice<webgpu::Device> {
 public:
  using HostDevice::HostDevice;

  void copy(BufferId from, BufferId to, std::size_t offset, std::size_t bytes) override {
    host_copyBuffer(from, to, offset, bytes);
  }
  void add_dispatch(ProgramId program, std::string_view source, std::uint32_t groups_x, std::uint32_t groups_y,
                    std::span<const std::uint32_t> slots, std::size_t uniform_offset,
                    std::size_t uniform_bytes) override {
    host_addDispatch(program, source.data(), source.size(), groups_x, groups_y, slots.data(), slots.size(),
                     uniform_offset, uniform_bytes);
  }
  void run(ProgramId program, std::span<const BufferId> buffers) override {
    host_runProgram(program, buffers.data(), buffers.size());
  }
  void destroy_program(ProgramId program) override { host_destroyProgram(program); }
};

}  // namespace

WEFT_EXPORT(weft_attach_webgpu) void weft_attach_webgpu(std::uint32_t buffer_bytes, int storage_buffers, bool float16) {
  gpu::attach(webgpu::make_backend(*new WebGpuDevice(webgpu::DeviceLimits{buffer_bytes, storage_buffers, float16})));
}

}  // namespace weft::wasm
