#pragma once

#include <functional>

#include "backend/cuda/execution/layout.h"
#include "backend/cuda/runtime/driver.h"

namespace weft::cuda {

/// A program's launches as one CUDA graph, in which only what the layout says has to wait does.
class CapturedGraph {
 public:
  /// `queue(index, stream)` queues one launch. The caller holds the device's lock.
  CapturedGraph(const MemoryLayout& layout, const std::function<void(int, CUstream)>& queue);
  CapturedGraph(const CapturedGraph&) = delete;
  CapturedGraph& operator=(const CapturedGraph&) = delete;
  ~CapturedGraph();

  void replay() const;

 private:
  CUgraphExec graph_ = nullptr;
};

}  // namespace weft::cuda
