#pragma once

#include "backend/gpu/web/attached.h"
#include "backend/webgpu/device.h"

namespace weft::webgpu {

std::unique_ptr<WebBackend> make_backend(Device& device);

}  // namespace weft::webgpu
