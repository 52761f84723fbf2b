#include "core/node.h"

#include "core/check.h"

namespace weft {
namespace {
std::atomic<std::int64_t> live_nodes = 0;
}

Node::Node(Operation op) : Operation(std::move(op)) { live_nodes.fetch_add(1, std::memory_order_relaxed); }
Node::~Node() { live_nodes.fetch_sub(1, std::memory_order_relaxed); }

std::int64_t Node::live_count() { return live_nodes.load(); }

Tensor Node::pending(Operation op, Tensors inputs) {
  Tensor tensor;
  Node* node = tensor.node_ = new Node(std::move(op));
  node->handles_.store(1, std::memory_order_relaxed);
  node->inputs = std::move(inputs);
  return tensor;
}

Tensor Node::stored(TensorType type, BufferPtr value) {
  if (value->bytes() == 0) type.bytes();  // Throws if the other sizes are too large, which no buffer has vouched for.
  Tensor tensor = pending({Prim::Constant, std::move(type)}, {});
  tensor.node_->store(std::move(value));
  return tensor;
}

Tensor Node::handle() {
  handles_.fetch_add(1, std::memory_order_relaxed);
  Tensor tensor;
  tensor.node_ = this;
  return tensor;
}

Tensors Node::store(BufferPtr value) {
  buffer_ = std::move(value);
  stored_.store(true, std::memory_order_release);
  return std::move(inputs);
}

// A list threaded through the dying nodes stands in for recursion, which a long chain would overflow.
void Node::destroy(Node* node) noexcept {
  while (node != nullptr) {
    Node* next = node->next_to_destroy_;
    for (Tensor& input : node->inputs) {
      Node* operand = std::exchange(input.node_, nullptr);
      if (operand->handles_.fetch_sub(1, std::memory_order_acq_rel) == 1) {
        operand->next_to_destroy_ = std::exchange(next, operand);
      }
    }
    delete node;
    node = next;
  }
}

void Node::throw_undefined() { fail("a tensor is undefined: it was never given a value, or was moved from"); }

Tensor::Tensor(const Tensor& other) noexcept : node_(other.node_) {
  if (node_ != nullptr) node_->handles_.fetch_add(1, std::memory_order_relaxed);
}

void Tensor::release() noexcept {
  if (node_->handles_.fetch_sub(1, std::memory_order_acq_rel) == 1) Node::destroy(node_);
}

const Shape& Tensor::shape() const { return Node::of(*this).shape(); }
DType Tensor::dtype() const { return Node::of(*this).dtype(); }
std::int64_t Tensor::size() const { return shape().elements(); }

}  // namespace weft
