#pragma once

#include <atomic>
#include <cstdint>
#include <utility>
#include <vector>

#include "core/buffer.h"
#include "core/primitive.h"
#include "weft/tensor.h"

namespace weft {

/// What a `Tensor` points to: a stored value, or the operation that will compute one.
struct Node : Operation {
  /// A tensor whose value is still to be computed.
  static Tensor pending(Operation op, Tensors inputs);
  static Tensor stored(TensorType type, BufferPtr value);
  /// Throws if the tensor is undefined.
  static Node& of(const Tensor& tensor) {
    if (tensor.node_ == nullptr) [[unlikely]]
      throw_undefined();
    return *tensor.node_;
  }
  /// Another handle to this node.
  Tensor handle();
  static std::int64_t live_count();

  bool is_stored() const { return stored_.load(std::memory_order_acquire); }
  /// Only once `is_stored()`.
  const BufferPtr& buffer() const { return buffer_; }
  /// Sets the value and gives up the inputs. The caller holds the engine's graph lock.
  Tensors store(BufferPtr value);
  std::int32_t handle_count() const { return handles_.load(std::memory_order_acquire); }

  /// Counts these handles as those of pending work, or no longer. Nodes do this for their own inputs.
  static void add_readers(const Tensors& operands, int change);
  /// Lists a pending node as one that keeps stored values alive, until it is stored or destroyed.
  void list_as_holding();
  /// The nodes that this thread has listed, and that something other than pending work holds. Oldest first.
  static Tensors held_on_this_thread();
  /// Whether it is stored and more than tiny, or has been listed.
  bool holds_memory() const { return hold_.load(std::memory_order_relaxed) != Hold::Nothing; }

  /// Guarded by the engine's graph lock, as are the fields down to `lent`.
  Tensors inputs;
  /// In place of an operation: a call that gives the value.
  std::shared_ptr<const std::function<BufferPtr()>> deferred;
  /// Scratch for graph traversals: the last one to visit this node, and the value id that it gave it.
  std::uint64_t visit = 0;
  std::int32_t slot = 0;
  /// A plan has computed this value on the way to another, and has not stored it.
  bool computed_before = false;
  /// A job may be overwriting the value. Whoever else finds the node must wait for that job.
  bool lent = false;

  /// The `compile` trace whose inputs this depends on, or 0.
  std::uint32_t trace = 0;
  /// The longest chain of pending work behind this node.
  std::int32_t depth = 0;
  /// The C++ number that an int32 or float32 scalar was made from.
  std::optional<double> literal;

 private:
  friend class Tensor;
  enum class Hold : std::uint8_t { Nothing, Listed, Free, OnlyPending };

  explicit Node(Operation op);
  ~Node();
  static void destroy(Node* node) noexcept;
  [[noreturn]] static void throw_undefined();
  void unlist() noexcept;
  void before_release() noexcept;

  std::atomic<std::int32_t> handles_ = 0;
  /// How many of the handles belong to pending work.
  std::atomic<std::int32_t> readers_ = 0;
  std::atomic<bool> stored_ = false;
  std::atomic<Hold> hold_ = Hold::Nothing;
  BufferPtr buffer_;
  Node* next_to_destroy_ = nullptr;
  /// The neighbours in the list, and the thread that listed it.
  Node* older_ = nullptr;
  Node* newer_ = nullptr;
  const void* lister_ = nullptr;
};

inline const TensorType& type_of(const Tensor& tensor) { return Node::of(tensor).type; }

}  // namespace weft
