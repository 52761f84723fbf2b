// Buffers whose bytes can be made again at any time, such as weights that are decoded from a file. A plan that only
// folds or packs them then never has the model in memory twice.
#pragma once

#include <functional>

#include "core/buffer.h"

namespace weft {

/// `make` must always give the same bytes, and may be called by several threads at once. `Buffer::data` calls it once
/// and keeps the result. `cost` counts the steps that it takes, with those of the deferred buffers that it reads.
BufferPtr defer_buffer(std::size_t bytes, std::function<BufferPtr()> make, int cost = 1);

/// The cost of a deferred buffer that has not been read. 0 for any other.
int deferred_cost(const Buffer& buffer);

/// The same bytes for one use, which a deferred buffer does not keep. Any other buffer is returned as it is.
BufferPtr transient_bytes(const BufferPtr& buffer);

}  // namespace weft
