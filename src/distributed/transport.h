#pragma once

#include <functional>

#include "core/buffer.h"
#include "weft/distributed.h"
#include "weft/dtype.h"

namespace weft::distributed {

/// Work that is under way. Calling it, once, gives a buffer that plans may read.
using Transfer = std::function<BufferPtr()>;

/// Carries buffers between the ranks. All ranks make the same calls, on buffers of one size.
class Transport {
 public:
  virtual ~Transport() = default;
  /// Returns at once. `dtype` is float32 or int32, and `reduction` is not Mean.
  virtual Transfer start_all_reduce(const BufferPtr& values, DType dtype, Reduction reduction) = 0;
  virtual BufferPtr broadcast(const BufferPtr& values, int root) = 0;
};

}  // namespace weft::distributed
