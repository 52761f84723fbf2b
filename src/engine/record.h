// How ops add to the lazy graph, and how the layers above reach stored values.
#pragma once

#include <initializer_list>
#include <optional>
#include <span>

#include "core/node.h"
#include "engine/thread_state.h"
#include "weft/variable.h"

namespace weft {

/// Adds a node. The caller has checked the inputs against `core/primitive.h`. A result of a few elements whose inputs
/// are stored is computed at once, and so is one of strings, which only Select and the movement primitives take.
Tensor record(Operation op, std::span<const Tensor> inputs);
inline Tensor record(Operation op, std::initializer_list<Tensor> inputs) {
  return record(std::move(op), std::span<const Tensor>(inputs.begin(), inputs.size()));
}

/// A tensor over a buffer that the caller has filled.
inline Tensor from_buffer(TensorType type, BufferPtr buffer) {
  return Node::stored(std::move(type), std::move(buffer));
}

/// Computes the tensor if it is pending. Throws `TraceError` if it is traced.
const BufferPtr& buffer_of(const Tensor& tensor);

/// Whether the value depends on an input of `compile`, and so cannot be read.
inline bool is_traced(const Tensor& tensor) { return Node::of(tensor).trace != 0; }

/// A new key for `Prim::Random`, from the global stream. Under `compile` it is new on every call of the plan.
Tensor next_random_key();
/// The key that a seed stands for.
Tensor random_key(std::uint64_t seed);

/// Sees every operation that this thread records while the `RecordListener` lives: the hook for gradient tapes.
/// Listeners nest, and all that are alive and not paused are told.
class RecordListener {
 public:
  RecordListener();
  RecordListener(const RecordListener&) = delete;
  RecordListener& operator=(const RecordListener&) = delete;
  virtual ~RecordListener();

  /// `output` is a new node, even where the operation changes nothing.
  virtual void on_record(const Operation& op, std::span<const Tensor> inputs, const Tensor& output) = 0;
  /// Reads between two assignments give the same node.
  virtual void on_variable_read(const Variable& variable, const Tensor& value) = 0;

  /// This thread's listeners, outermost first. Empty while they are paused.
  static std::span<RecordListener* const> active();
};

/// Hides this thread's work from the listeners that exist so far. Those made inside it work as usual.
class PauseListeners {
 public:
  PauseListeners();
  PauseListeners(const PauseListeners&) = delete;
  PauseListeners& operator=(const PauseListeners&) = delete;
  ~PauseListeners();

 private:
  std::size_t hidden_before_;
};

/// While this lives, the thread works as if no trace, tape or other scope were open on it. It is for a queued job,
/// which any thread may have to run in the middle of its own work.
class FreshThreadState {
 public:
  FreshThreadState();
  FreshThreadState(const FreshThreadState&) = delete;
  FreshThreadState& operator=(const FreshThreadState&) = delete;
  ~FreshThreadState();

 private:
  ThreadState outer_;
  std::optional<PauseListeners> pause_;
};

}  // namespace weft
