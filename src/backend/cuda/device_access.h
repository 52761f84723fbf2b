// What code that calls other CUDA libraries, such as NCCL, needs of the back end. Each throws if there is no GPU.
#pragma once

#include <cstddef>

#include "core/buffer.h"

namespace weft::cuda {

/// Picks the GPU as `index` modulo their number. It has no effect once the back end has started.
void prefer_device(int index);

/// Makes the back end's context current on this thread, and gives its one stream (a `cudaStream_t`). All of weft's
/// device work and reuse of memory is ordered by that stream.
void* current_stream();

/// Where the buffer lies on the device. It is uploaded first if it is not there.
void* device_address(const BufferPtr& buffer);

/// A buffer on the device alone, not initialised.
BufferPtr allocate_on_device(std::size_t bytes);

}  // namespace weft::cuda
