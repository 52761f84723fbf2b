// The WebGPU device, as calls to JavaScript.
#include "backend/webgpu/webgpu_backend.h"
#include "wasm/host.h"

WEFT_IMPORT(gpu, createBuffer) void gpu_create_buffer(std::uint32_t buffer, std::size_t bytes);
WEFT_IMPORT(gpu, destroyBuffer) void gpu_destroy_buffer(std::uint32_t buffer);
WEFT_IMPORT(gpu, write) void gpu_write(std::uint32_t buffer, const void* data, std::size_t bytes);
WEFT_IMPORT(gpu, read) int gpu_read(std::uint32_t buffer, void* data, std::size_t bytes);
WEFT_IMPORT(gpu, copy) void gpu_copy(std::uint32_t from, std::uint32_t to, std::size_t offset, std::size_t bytes);
WEFT_IMPORT(gpu, addDispatch)
void gpu_add_dispatch(std::uint32_t program, const char* source, std::size_t source_size, std::uint32_t groups_x,
                      std::uint32_t groups_y, const std::uint32_t* slots, std::size_t slot_count,
                      std::size_t uniform_offset, std::size_t uniform_bytes);
WEFT_IMPORT(gpu, run)
void gpu_run(std::uint32_t program, std::size_t first, std::size_t last, const std::uint32_t* buffers,
             std::size_t count);
WEFT_IMPORT(gpu, destroyProgram) void gpu_destroy_program(std::uint32_t program);

namespace weft::wasm {
namespace {

using webgpu::BufferId;
using webgpu::ProgramId;

class HostDevice final : public webgpu::Device {
 public:
  explicit HostDevice(const webgpu::DeviceLimits& limits) : limits_(limits) {}

  webgpu::DeviceLimits limits() const override { return limits_; }
  void create_buffer(BufferId buffer, std::size_t bytes) override { gpu_create_buffer(buffer, bytes); }
  void destroy_buffer(BufferId buffer) override { gpu_destroy_buffer(buffer); }
  void write(BufferId buffer, const void* data, std::size_t bytes) override { gpu_write(buffer, data, bytes); }
  void read(BufferId buffer, void* data, std::size_t bytes) override {
    if (gpu_read(buffer, data, bytes) != 0) throw_host_error();
  }
  void copy(BufferId from, BufferId to, std::size_t offset, std::size_t bytes) override {
    gpu_copy(from, to, offset, bytes);
  }
  void add_dispatch(ProgramId program, std::string_view source, std::uint32_t groups_x, std::uint32_t groups_y,
                    std::span<const std::uint32_t> slots, std::size_t uniform_offset,
                    std::size_t uniform_bytes) override {
    gpu_add_dispatch(program, source.data(), source.size(), groups_x, groups_y, slots.data(), slots.size(),
                     uniform_offset, uniform_bytes);
  }
  void run(ProgramId program, std::size_t first, std::size_t last, std::span<const BufferId> buffers) override {
    gpu_run(program, first, last, buffers.data(), buffers.size());
  }
  void destroy_program(ProgramId program) override { gpu_destroy_program(program); }

 private:
  webgpu::DeviceLimits limits_;
};

}  // namespace

WEFT_EXPORT(weft_attach_gpu) void weft_attach_gpu(std::uint32_t buffer_bytes, int storage_buffers) {
  webgpu::attach(*new HostDevice({buffer_bytes, storage_buffers}));
}

}  // namespace weft::wasm
