#pragma once

#include <memory>

#include "backend/webgpu/memory.h"
#include "core/backend.h"

namespace weft::webgpu {

/// The device must outlive the back end, its plans and their results. One thread uses them all.
std::unique_ptr<Backend> make_backend(Device& device);

/// Gives the process its device, once.
void attach(Device& device);
/// Throws until a device is attached.
const Backend& backend();
/// The buffers of that back end.
const std::shared_ptr<BufferPool>& buffer_pool();

}  // namespace weft::webgpu
