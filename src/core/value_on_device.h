#pragma once

#include <memory>

#include "core/buffer.h"

namespace weft {

/// Ends an attempt at a job that needs this memory on the host, and may not block for it; see `Replay`. It is no
/// failure, and no `std::exception`, so nothing on the way renames it or takes it for one.
struct ValueOnDevice {
  std::shared_ptr<const DeviceMemory> memory;
};

}  // namespace weft
