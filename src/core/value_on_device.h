#pragma once

#include <memory>

#include "core/buffer.h"

namespace weft {

/// Ends an attempt at a job that needs this memory on the host, and may not block for it; see `Replay`. It is not
/// a `std::exception`, so that the handlers which add context to errors let it pass.
struct ValueOnDevice {
  std::shared_ptr<const DeviceMemory> memory;
};

}  // namespace weft
