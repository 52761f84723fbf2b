#pragma once

#include "backend/gpu/web/attached.h"
#include "backend/webgl/device.h"

namespace weft::webgl {

std::unique_ptr<WebBackend> make_backend(Device& device);

}  // namespace weft::webgl
