// Memory for packed weights.
#pragma once

#include "core/buffer.h"

namespace weft {

/// Like `Buffer::allocate`, but blocks lie side by side in huge pages where the system has them. Those are several
/// times quicker to touch for the first time, and a whole model then fits in the TLB.
BufferPtr allocate_packed(std::size_t bytes);

}  // namespace weft
