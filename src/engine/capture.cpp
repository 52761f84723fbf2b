#include "engine/capture.h"

#include <condition_variable>

namespace weft {
namespace {

constinit std::mutex graph_lock;
std::uint64_t walks_so_far = 0;

std::condition_variable& loan_ended() {
  static auto& signal = *new std::condition_variable;
  return signal;
}

}  // namespace

Capture::Capture(std::span<const Tensor> roots) : lock_(graph_lock) {
  for (Tensors waiting; !(waiting = walk(roots)).empty() || met_loan_;) {
    if (waiting.empty()) {
      loan_ended().wait(lock_);
      continue;
    }
    std::vector<std::shared_ptr<const std::function<BufferPtr()>>> calls;
    for (const Tensor& tensor : waiting) calls.push_back(Node::of(tensor).deferred);
    lock_.unlock();
    std::vector<BufferPtr> values;
    for (const auto& call : calls) values.push_back((*call)());
    store_values(waiting, values);
    waiting.clear();
    calls.clear();
    lock_.lock();
  }
}

Tensors Capture::walk(std::span<const Tensor> roots) {
  struct Frame {
    Node* node;
    std::size_t next_input;
  };
  const std::uint64_t visit = ++walks_so_far;
  std::vector<Frame> stack;
  Tensors deferred;
  const auto enter = [&](const Tensor& tensor) {
    Node& node = Node::of(tensor);
    if (std::exchange(node.visit, visit) == visit) return;
    if (node.deferred != nullptr) deferred.push_back(tensor);
    met_loan_ = met_loan_ || node.lent;
    stack.push_back({&node, 0});
  };
  constexpr std::size_t kSmallGraph = 16;
  stack.reserve(kSmallGraph);
  met_loan_ = false;
  nodes_.clear();
  nodes_.reserve(kSmallGraph);
  for (const Tensor& root : roots) {
    enter(root);
    while (!stack.empty()) {
      Frame& frame = stack.back();
      if (frame.next_input < frame.node->inputs.size()) {
        enter(frame.node->inputs[frame.next_input++]);
      } else {
        frame.node->slot = static_cast<std::int32_t>(nodes_.size());
        nodes_.push_back(frame.node);
        stack.pop_back();
      }
    }
  }
  return deferred;
}

Graph Capture::to_graph(Prim stored_as) const {
  Graph graph;
  graph.nodes.reserve(nodes_.size());
  for (const Node* node : nodes_) {
    if (!node->is_stored()) {
      std::vector<ValueId> operands;
      operands.reserve(node->inputs.size());
      for (const Tensor& input : node->inputs) operands.push_back(Node::of(input).slot);
      graph.add(*node, std::move(operands));
    } else if (stored_as == Prim::Constant) {
      graph.add_constant(node->type, node->buffer());
    } else {
      graph.add({Prim::Input, node->type}, {});
    }
  }
  return graph;
}

void Loans::add(Node& node) {
  lent_.push_back(node.handle());
  node.lent = true;
  node.buffer()->set_donated(true);
}

Loans::~Loans() {
  if (lent_.empty()) return;
  {
    const std::lock_guard lock(graph_lock);
    for (const Tensor& tensor : lent_) {
      Node::of(tensor).lent = false;
      Node::of(tensor).buffer()->set_donated(false);
    }
  }
  loan_ended().notify_all();
}

void store_values(std::span<const Tensor> tensors, std::span<BufferPtr> values) {
  // Freeing a large graph takes a while, so that waits until the lock is released.
  std::vector<Tensors> released;
  std::vector<std::shared_ptr<const void>> finished_calls;
  const std::lock_guard lock(graph_lock);
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    Node& node = Node::of(tensors[i]);
    if (node.is_stored()) continue;
    released.push_back(node.store(std::move(values[i])));
    if (node.deferred != nullptr) finished_calls.push_back(std::move(node.deferred));
  }
}

}  // namespace weft
