#pragma once

#include <functional>

#include "backend/cuda/execution/layout.h"
#include "backend/cuda/runtime/driver.h"

namespace weft::cuda {

/// A program's launches as one CUDA graph, in which only what the layout says has to wait does.
class Recording {
 public:
  /// `queue(index, stream)` queues one launch. The caller holds the device's lock.
  Recording(const Layout& layout, const std::function<void(int, CUstream)>& queue);
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;
  ~Recording();

  void replay() const;

 private:
  CUgraphExec graph_ = nullptr;
};

}  // namespace weft::cuda
