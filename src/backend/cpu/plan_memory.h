// Memory that lives as long as a plan: packed weights and arenas.
#pragma once

#include "core/buffer.h"

namespace weft::cpu {

/// Like `Buffer::allocate`, but blocks lie side by side in huge pages where the system has them. Those are several
/// times quicker to touch for the first time, and a whole model then fits in the TLB.
BufferPtr allocate_for_plan(std::size_t bytes);

}  // namespace weft::cpu
