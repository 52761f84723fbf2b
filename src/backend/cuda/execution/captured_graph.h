#pragma once

#include <functional>

#include "backend/cuda/execution/layout.h"
#include "backend/cuda/runtime/driver.h"

namespace weft::cuda {

/// A plan's launches as one CUDA graph, made by stream capture. Its only edges are the layout's `waits_for`, so
/// independent launches overlap.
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
