// The WebGL device, as calls to JavaScript.
#include "backend/webgl/webgl_backend.h"
#include "platform/wasm/host.h"
#include "wasm/host_device.h"

WEFT_IMPORT(bool, isBufferLost, (std::uint32_t buffer));
WEFT_IMPORT(void, createShader, (std::uint32_t shader, const char* source, std::size_t size));
WEFT_IMPORT(void, destroyShader, (std::uint32_t shader));
WEFT_IMPORT(void, draw, (const std::uint32_t* words, std::size_t count));

namespace weft::wasm {
namespace {

class WebGlDevice final : public HostDevice<webgl::Device> {
 public:
  using HostDevice::HostDevice;

  bool is_lost(gpu::BufferId buffer) override { return host_isBufferLost(buffer); }
  void create_shader(webgl::ShaderId shader, std::string_view source) override {
    host_createShader(shader, source.data(), source.size());
  }
  void destroy_shader(webgl::ShaderId shader) override { host_destroyShader(shader); }
  void draw(std::span<const std::uint32_t> words) override { host_draw(words.data(), words.size()); }
};

}  // namespace

WEFT_EXPORT(weft_attach_webgl) void weft_attach_webgl(int texture_size, int texture_units, int targets) {
  gpu::attach(webgl::make_backend(*new WebGlDevice(webgl::DeviceLimits{texture_size, texture_units, targets})));
}

}  // namespace weft::wasm
