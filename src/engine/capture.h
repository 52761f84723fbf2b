#pragma once

#include <mutex>
#include <span>
#include <vector>

#include "core/graph.h"
#include "core/node.h"

namespace weft {

/// The pending work behind some tensors. It holds the engine's graph lock, so keep it only to copy the work out.
class Capture {
 public:
  explicit Capture(std::span<const Tensor> roots);

  /// Each stands after its inputs, and its `slot` is its position. Stored nodes and traced inputs are leaves.
  const std::vector<Node*>& nodes() const { return nodes_; }

  /// The nodes as a graph with the same positions. Leaves are `Input`s, or `Constant`s where `is_constant` says so.
  /// The caller fills in `Graph::inputs` and `Graph::outputs`.
  Graph to_graph(bool (*is_constant)(const Buffer&)) const;

 private:
  /// Returns the deferred nodes that it met.
  Tensors walk(std::span<const Tensor> roots);

  std::unique_lock<std::mutex> lock_;
  std::vector<Node*> nodes_;
};

/// Gives pending tensors their values. One that another thread has stored in the meantime keeps that value.
void store_values(std::span<const Tensor> tensors, std::span<BufferPtr> values);

}  // namespace weft
