#pragma once

#include "backend/gpu/lowering/task.h"

namespace weft::cuda {

using namespace gpu;  // NOLINT(google-build-using-namespace): this back end is built of that layer's parts.

/// What the generated code depends on, besides the graph.
struct Target {
  int architecture = 90;  ///< The compute capability, times ten.
  int processors = 132;
  int shared_bytes = 227 << 10;  ///< The most that a block may have.
  /// Whether each library can be loaded. They are asked only when a graph could use them, as loading is slow.
  bool (*has_cublas)() = [] { return false; };
  bool (*has_cudnn)() = [] { return false; };
};

Lowering lower(Graph graph, const PlanOptions& options, const Target& target);

}  // namespace weft::cuda
