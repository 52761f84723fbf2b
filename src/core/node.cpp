#include "core/node.h"

#include <algorithm>
#include <mutex>

#include "core/check.h"

namespace weft {
namespace {
std::atomic<std::int64_t> live_nodes = 0;

constinit std::mutex holding_nodes_mutex;
Node* newest_holding_node = nullptr;
/// Its address serves as the thread's id.
constinit thread_local char this_thread_mark = 0;

}  // namespace

Node::Node(Operation op) : Operation(std::move(op)) { live_nodes.fetch_add(1, std::memory_order_relaxed); }
Node::~Node() {
  const Hold hold = hold_.load(std::memory_order_relaxed);
  if (hold == Hold::Listed) unlist();
  if (hold == Hold::Free) buffer_->change_holders(-1, 0);
  if (hold == Hold::OnlyPending) buffer_->change_holders(0, -1);
  live_nodes.fetch_sub(1, std::memory_order_relaxed);
}

std::int64_t Node::live_count() { return live_nodes.load(); }

Tensor Node::pending(Operation op, Tensors inputs) {
  Tensor tensor;
  Node* node = tensor.node_ = new Node(std::move(op));
  node->handles_.store(1, std::memory_order_relaxed);
  node->inputs = std::move(inputs);
  add_readers(node->inputs, 1);
  return tensor;
}

Tensor Node::stored(TensorType type, BufferPtr value) {
  if (value->bytes() == 0) type.bytes();  // An empty buffer does not bound the other sizes, so check them.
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
  if (hold_.load(std::memory_order_relaxed) == Hold::Listed) unlist();
  buffer_ = std::move(value);
  buffer_->change_holders(1, 0);
  hold_.store(buffer_->bytes() > Buffer::kTinyBytes ? Hold::Free : Hold::Nothing, std::memory_order_release);
  stored_.store(true, std::memory_order_release);
  add_readers(inputs, -1);
  return std::move(inputs);
}

void Node::add_readers(const Tensors& operands, int change) {
  for (const Tensor& operand : operands) of(operand).readers_.fetch_add(change, std::memory_order_relaxed);
}

void Node::list_as_holding() {
  const std::lock_guard lock(holding_nodes_mutex);
  hold_.store(Hold::Listed, std::memory_order_relaxed);
  lister_ = &this_thread_mark;
  older_ = std::exchange(newest_holding_node, this);
  if (older_ != nullptr) older_->newer_ = this;
}

void Node::unlist() noexcept {
  const std::lock_guard lock(holding_nodes_mutex);
  (newer_ != nullptr ? newer_->older_ : newest_holding_node) = older_;
  if (older_ != nullptr) older_->newer_ = newer_;
}

Tensors Node::held_on_this_thread() {
  Tensors held;
  const std::lock_guard lock(holding_nodes_mutex);
  for (Node* node = newest_holding_node; node != nullptr; node = node->older_) {
    std::int32_t handles = node->handles_.load(std::memory_order_relaxed);
    if (node->lister_ != &this_thread_mark || handles <= node->readers_.load(std::memory_order_relaxed)) continue;
    Tensor& tensor = held.emplace_back();
    // A node whose last handle has just gone is on its way out of the list.
    while (handles > 0 && !node->handles_.compare_exchange_weak(handles, handles + 1, std::memory_order_acquire)) {
    }
    if (handles > 0) {
      tensor.node_ = node;
    } else {
      held.pop_back();
    }
  }
  std::reverse(held.begin(), held.end());
  return held;
}

void Node::before_release() noexcept {
  const std::int32_t readers = readers_.load(std::memory_order_relaxed);
  Hold free = Hold::Free;
  if (readers > 0 && handles_.load(std::memory_order_relaxed) - 1 == readers &&
      hold_.compare_exchange_strong(free, Hold::OnlyPending, std::memory_order_acquire)) {
    buffer_->change_holders(-1, 1);
  }
}

// A list threaded through the dying nodes replaces recursion, as a long chain would overflow the stack.
void Node::destroy(Node* node) noexcept {
  while (node != nullptr) {
    Node* next = node->next_to_destroy_;
    for (Tensor& input : node->inputs) {
      Node* operand = std::exchange(input.node_, nullptr);
      operand->readers_.fetch_sub(1, std::memory_order_relaxed);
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
  if (node_->hold_.load(std::memory_order_relaxed) == Node::Hold::Free) node_->before_release();
  if (node_->handles_.fetch_sub(1, std::memory_order_acq_rel) == 1) Node::destroy(node_);
}

const Shape& Tensor::shape() const { return Node::of(*this).shape(); }
DType Tensor::dtype() const { return Node::of(*this).dtype(); }
std::int64_t Tensor::size() const { return shape().elements(); }

}  // namespace weft
