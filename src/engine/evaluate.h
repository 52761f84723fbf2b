// Turns pending tensors into stored ones, through cached plans.
#pragma once

#include <memory>
#include <span>

#include "weft/compile.h"
#include "weft/tensor.h"

namespace weft {

class GraphCache;

struct EvaluateOptions {
  /// Whether to store an intermediate value that something outside this graph still holds. If not, it can be fused
  /// away and stays pending. It is stored all the same the second time that it is computed.
  bool store_held = true;
};

/// Any thread may call this. If two need the same pending value at once, both compute it.
void evaluate(std::span<const Tensor> tensors, const EvaluateOptions& options);

/// Calls `function`, but leaves running its plan to the first evaluation that needs a result, on whichever thread.
/// Tracing and the checks of the arguments happen now, and the variables that it reads count with the values that they
/// have now. A function that assigns variables runs at once.
Tensors call_later(const CompiledFunction& function, const Tensors& inputs);

/// The plans of one loaded model whose graph depends on its data, and so runs as lazy segments.
class SegmentCache {
 public:
  SegmentCache();
  ~SegmentCache();

  /// While this lives, what the thread evaluates is optimised at first sight and cached here, so that the plans go
  /// when the model does.
  class Scope {
   public:
    explicit Scope(const SegmentCache& cache);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    GraphCache* outer_;
  };

 private:
  std::unique_ptr<GraphCache> graphs_;
};

}  // namespace weft
