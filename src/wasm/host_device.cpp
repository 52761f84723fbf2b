#include "wasm/host_device.h"

#include "platform/wasm/host.h"
#include "wasm/gpu_waits.h"
#include "weft/error.h"

WEFT_IMPORT(void, createBuffer,
            (std::uint32_t buffer, std::uint32_t width, std::uint32_t height, std::uint32_t layers));
WEFT_IMPORT(void, destroyBuffer, (std::uint32_t buffer));
WEFT_IMPORT(void, writeBuffer, (std::uint32_t buffer, const void* data, std::size_t bytes));
WEFT_IMPORT(int, readBuffer, (std::uint32_t buffer, void* data, std::size_t bytes));

namespace weft::wasm {

void create_host_buffer(gpu::BufferId buffer, gpu::Extent extent) {
  host_createBuffer(buffer, extent.width, extent.height, extent.layers);
}

void destroy_host_buffer(gpu::BufferId buffer) { host_destroyBuffer(buffer); }

void write_host_buffer(gpu::BufferId buffer, const void* data, std::size_t bytes) {
  host_writeBuffer(buffer, data, bytes);
}

bool read_host_buffer(gpu::BufferId buffer, void* data, std::size_t bytes) {
  if (prefers_to_await()) return false;
  if (host_readBuffer(buffer, data, bytes) == 0) return true;
  const std::string reason = platform::take_host_reply();
  if (!can_await()) throw Error(reason);
  return false;
}

}  // namespace weft::wasm
