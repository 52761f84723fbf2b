// One launch of a CPU plan.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "backend/cpu/runtime/workers.h"
#include "core/backend.h"
#include "core/rounding.h"
#include "plan/schedule.h"

namespace weft::cpu {

/// The memory of one run of a kernel. All of it may be read, but not written, `Buffer::kSlack` bytes past its end.
/// Inputs and outputs are aligned only to their elements; scratch is aligned to 64 bytes and is not initialised.
struct KernelCall {
  /// One for each of `Step::inputs`. Null for one that the kernel has absorbed.
  const void* const* inputs;
  /// One for each store.
  void* const* outputs;
  /// Elements from one row (a run of the last axis) to the next, in the first input and in each output. 0 means
  /// dense, which is all that a kernel sees unless its traits allow more.
  std::int64_t input_row_stride;
  const std::int64_t* output_row_strides;
  std::byte* shared_scratch;
  std::byte* thread_scratch;
  std::size_t thread_scratch_stride;
  Workers& workers;
  const RunContext& context;

  template <class T = float>
  const T* input(int index) const {
    return static_cast<const T*>(inputs[index]);
  }
  template <class T = float>
  T* output(int index = 0) const {
    return static_cast<T*>(outputs[index]);
  }
  template <class T = float>
  T* shared() const {
    return reinterpret_cast<T*>(shared_scratch);
  }
  template <class T = float>
  T* scratch(int thread) const {
    return reinterpret_cast<T*>(thread_scratch + static_cast<std::size_t>(thread) * thread_scratch_stride);
  }
  std::int64_t input_stride(std::int64_t dense) const { return input_row_stride != 0 ? input_row_stride : dense; }
  std::int64_t output_stride(std::int64_t dense, int index = 0) const {
    return output_row_strides[index] != 0 ? output_row_strides[index] : dense;
  }
};

/// The room that a block of `bytes` takes: aligned, and with slack of its own.
constexpr std::size_t padded_bytes(std::size_t bytes) {
  return bytes == 0 ? 0 : (bytes + 63) / 64 * 64 + Buffer::kSlack;
}

/// What a plan must know of a kernel.
struct KernelTraits {
  /// For profiles, such as "winograd 4x4".
  std::string algorithm;
  std::size_t shared_scratch_bytes = 0;
  /// For each of `PlanOptions::threads`.
  std::size_t thread_scratch_bytes = 0;
  /// The tables that the kernel owns.
  std::size_t retained_bytes = 0;
  /// The packed weights that the kernel holds in the weight store.
  std::vector<BufferPtr> prepared_weights;
  /// Whether `run` may throw, other than when it is cancelled.
  bool can_fail = false;
  /// Positions in `Step::inputs` of constants that it has packed or copied, so that the plan can let them go.
  std::vector<int> absorbed_inputs;
  /// Positions in `Step::inputs` whose memory the first output may take over. Otherwise nothing overlaps.
  std::vector<int> overwritable_inputs;
  /// Whether the kernel follows `KernelCall`'s row strides: for its first input, its first output, and its other
  /// outputs. It can then read or write a part of a concatenation of channels in place.
  bool strided_input = false;
  bool strided_output = false;
  bool strided_later_outputs = false;

  /// Reserves more shared scratch, and returns its offset.
  std::size_t reserve_shared(std::size_t bytes) {
    return std::exchange(shared_scratch_bytes, shared_scratch_bytes + padded_bytes(bytes));
  }
};

/// Immutable once made: many threads may run it at once. `run` allocates nothing.
class Kernel {
 public:
  virtual ~Kernel() = default;
  virtual void run(const KernelCall& call) const = 0;

  KernelTraits traits;
};

using KernelPtr = std::unique_ptr<Kernel>;

/// A kernel from a closure that holds all that it needs.
template <class Body>
KernelPtr make_kernel(Body body, KernelTraits traits = {}) {
  struct Closure final : Kernel {
    explicit Closure(Body moved) : body(std::move(moved)) {}
    void run(const KernelCall& call) const override { body(call); }
    Body body;
  };
  KernelPtr kernel = std::make_unique<Closure>(std::move(body));
  kernel->traits = std::move(traits);
  return kernel;
}

/// What a kernel is made from. The kernel must keep no reference to it. Kernels of one plan are made on several
/// threads.
struct KernelSpec {
  const plan::Schedule& schedule;
  const plan::Step& step;
  const PlanOptions& options;

  const Graph& graph() const { return schedule.graph; }
  const GraphNode& anchor() const { return graph()[step.anchor]; }
  int operand_count() const { return static_cast<int>(anchor().inputs.size()); }
  /// The shape and dtype in which the anchor sees an operand.
  const TensorType& operand(int index) const { return graph()[anchor().inputs[static_cast<std::size_t>(index)]].type; }
  /// The elements of `step.inputs[index]` if it is a Constant, or null.
  template <class T = float>
  const T* constant(int index) const {
    const GraphNode& node = graph()[step.inputs[static_cast<std::size_t>(index)]];
    return node.is(Prim::Constant) ? node.constant->data<T>() : nullptr;
  }
};

}  // namespace weft::cpu
