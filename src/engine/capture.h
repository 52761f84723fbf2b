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

  /// The nodes as a graph with the same positions. Stored ones become `stored_as`: Input or Constant.
  /// The caller fills in `Graph::inputs` and `Graph::outputs`.
  Graph to_graph(Prim stored_as) const;

 private:
  /// Returns the deferred nodes that it met, and sets `met_loan_`.
  Tensors walk(std::span<const Tensor> roots);

  std::unique_lock<std::mutex> lock_;
  std::vector<Node*> nodes_;
  bool met_loan_ = false;
};

/// Stored values that a job may overwrite. Until this is destroyed, any other capture that meets one waits.
class Loans {
 public:
  Loans() = default;
  Loans(const Loans&) = delete;
  Loans& operator=(const Loans&) = delete;
  ~Loans();

  /// Only while the capture that has found the node lives.
  void add(Node& node);

 private:
  Tensors lent_;
};

/// Gives pending tensors their values. One that another thread has stored in the meantime keeps that value.
void store_values(std::span<const Tensor> tensors, std::span<BufferPtr> values);

}  // namespace weft
