#include "backend/gpu/web/attached.h"

#include "core/check.h"

namespace weft::gpu {
namespace {

const WebBackend* attached = nullptr;

}  // namespace

void attach(std::unique_ptr<WebBackend> backend) {
  if (attached == nullptr) attached = backend.release();
}

const WebBackend& attached_backend(std::string_view name) {
  if (attached == nullptr || (!name.empty() && name != attached->name()))
    fail("this engine has no device for {0}; select the back end 'weft-{0}' from JavaScript", name);
  return *attached;
}

}  // namespace weft::gpu
