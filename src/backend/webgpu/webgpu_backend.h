#pragma once

#include <memory>

#include "backend/webgpu/device.h"
#include "core/backend.h"

namespace weft::webgpu {

/// The device must outlive the back end, its plans and their results. One thread uses them all.
std::unique_ptr<Backend> make_backend(Device& device);

/// Gives the process its device, once.
void attach(Device& device);
/// Throws until a device is attached.
const Backend& backend();

}  // namespace weft::webgpu
