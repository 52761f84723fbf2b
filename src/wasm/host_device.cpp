// The WebGPU device, as calls to JavaScript.
#include "backend/webgpu/webgpu_backend.h"
#include "platform/wasm/host.h"
#include "wasm/gpu_waits.h"
#include "weft/error.h"

WEFT_IMPORT(void, createBuffer, (std::uint32_t buffer, std::size_t bytes));
WEFT_IMPORT(void, destroyBuffer, (std::uint32_t buffer));
WEFT_IMPORT(void, writeBuffer, (std::uint32_t buffer, const void* data, std::size_t bytes));
WEFT_IMPORT(int, readBuffer, (std::uint32_t buffer, void* data, std::size_t bytes));
WEFT_IMPORT(void, copyBuffer, (std::uint32_t from, std::uint32_t to, std::size_t offset, std::size_t bytes));
WEFT_IMPORT(void, addDispatch,
            (std::uint32_t program, const char* source, std::size_t source_size, std::uint32_t groups_x,
             std::uint32_t groups_y, const std::uint32_t* slots, std::size_t slot_count, std::size_t uniform_offset,
             std::size_t uniform_bytes));
WEFT_IMPORT(void, runProgram, (std::uint32_t program, const std::uint32_t* buffers, std::size_t count));
WEFT_IMPORT(void, destroyProgram, (std::uint32_t program));

namespace weft::wasm {
namespace {

using webgpu::BufferId;
using webgpu::ProgramId;

class HostDevice final : public webgpu::Device {
 public:
  explicit HostDevice(const webgpu::DeviceLimits& limits) : limits_(limits) {}

  webgpu::DeviceLimits limits() const override { return limits_; }
  void create_buffer(BufferId buffer, std::size_t bytes) override { host_createBuffer(buffer, bytes); }
  void destroy_buffer(BufferId buffer) override { host_destroyBuffer(buffer); }
  void write(BufferId buffer, const void* data, std::size_t bytes) override { host_writeBuffer(buffer, data, bytes); }
  bool read(BufferId buffer, void* data, std::size_t bytes) override {
    if (prefers_to_await()) return false;
    if (host_readBuffer(buffer, data, bytes) == 0) return true;
    const std::string reason = platform::take_host_reply();
    if (!can_await()) throw Error(reason);
    return false;
  }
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

 private:
  webgpu::DeviceLimits limits_;
};

}  // namespace

WEFT_EXPORT(weft_attach_gpu) void weft_attach_gpu(std::uint32_t buffer_bytes, int storage_buffers, bool float16) {
  webgpu::attach(*new HostDevice({buffer_bytes, storage_buffers, float16}));
}

}  // namespace weft::wasm
