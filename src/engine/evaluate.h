// Turns pending tensors into stored ones, through cached plans.
#pragma once

#include <atomic>
#include <memory>
#include <span>

#include "weft/tensor.h"

namespace weft {

struct EvaluateOptions {
  /// Whether to store an intermediate value that something outside this graph still holds. If not, it can be fused
  /// away and stays pending. It is stored all the same the second time that it is computed.
  bool store_held = true;
};

/// Any thread may call this. If two need the same pending value at once, both compute it.
void evaluate(std::span<const Tensor> tensors, const EvaluateOptions& options);

/// The plans of one loaded model whose graph depends on its data, and so runs as lazy segments.
class SegmentCache {
 public:
  SegmentCache();
  ~SegmentCache();

  /// While this lives, what the thread evaluates is optimised at first sight and cached here, so that the plans and
  /// their packed weights go when the model does.
  class Scope {
   public:
    explicit Scope(const SegmentCache& cache);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    class GraphCache* outer_;
  };

 private:
  std::unique_ptr<class GraphCache> graphs_;
};

}  // namespace weft
