// A schedule's steps, in the form that the GPU's further fusions work on.
#pragma once

#include <vector>

#include "backend/gpu/lowering/index_map.h"
#include "core/backend.h"
#include "plan/schedule.h"

namespace weft::gpu {

/// What the shared passes and kernels know of a GPU.
struct DeviceTraits {
  int group_size = 256;
  /// Work is split until there are about this many threads.
  std::int64_t busy_threads = 0;
  /// The most values that one kernel can bind.
  std::size_t most_buffers = SIZE_MAX;
  /// A leaf of up to this many elements is passed as a uniform, and does not count towards `most_buffers`.
  std::int64_t uniform_elements = 0;
  /// Whether a constant scalar is one of a kernel's sizes, or else is loaded.
  bool inlines_scalars = false;
  /// Whether a unit of kind Rows may start with a MatMul, and take its rows from the product's tile.
  bool products_start_rows = false;
  /// Whether a unit of kind Rows may have rows that do not fit in the registers.
  bool takes_long_rows = false;
  /// Whether a thread can write only its own element, as in a fragment shader. Its groups are then single threads.
  bool gathers_only = false;
  /// The most steps that the loop of a sum may take in one thread.
  std::int64_t longest_loop = INT32_MAX;
};

struct Read {
  ValueId value;
  DType dtype;
  IndexMap map;
};

/// A store of `source` into `value`. The element's position goes through each of `maps` in turn. So a task can write
/// straight into a concatenation or a transpose.
struct Write {
  plan::Operand source;
  ValueId value;
  std::vector<IndexMap> maps = {};
};

/// What computes a task's anchor: a generated kernel, a library, or the CPU.
enum class Provider : std::uint8_t { Generated, Cublas, Cudnn, Host };

/// A step of the schedule: its anchor, which is a primitive such as a MatMul, and the epilogue of elementwise work at
/// each of `count` positions. A task without an anchor is only elementwise. Several tasks may write parts of a value.
struct Task {
  ValueId anchor = kNoValue;
  Provider provider = Provider::Generated;
  /// The anchor's operands, with their strides. They are dense unless the anchor is a generated MatMul, or one for
  /// which `reads_views` holds.
  std::vector<plan::Load> operands;
  std::int64_t count = 0;
  std::vector<Read> reads;
  std::vector<plan::Instruction> code;
  std::vector<Write> writes;
  KernelInfo info;

  bool is_copy() const { return anchor == kNoValue && code.empty(); }
  std::vector<ValueId> inputs() const;
};

/// Tasks that become one kernel.
struct Unit {
  enum Kind : std::uint8_t {
    Single,
    Reduction,  ///< Elementwise work, then the Reduce that alone reads it.
    Rows,       ///< Work on `rows` by `columns` and reductions along the rows, in registers. A MatMul may come first.
    Chain,      ///< Tasks in which each of `rows` depends on itself alone: the steps of a recurrent layer.
    Batch,      ///< Elementwise tasks that do not depend on each other.
  } kind = Single;
  std::vector<Task> tasks;
  std::int64_t rows = 0;
  std::int64_t columns = 0;
};

struct Lowering {
  Graph graph;
  /// As in `plan::Schedule`.
  std::vector<ValueId> storage;
  DeviceTraits device;
  std::vector<bool> is_output;
  /// In an order in which they can run.
  std::vector<Unit> units;

  const GraphNode* anchor_of(const Task& task) const { return task.anchor != kNoValue ? &graph[task.anchor] : nullptr; }
  bool is_anchored(const Task& task, Prim prim) const { return task.anchor != kNoValue && graph[task.anchor].is(prim); }
  std::int64_t elements(ValueId value) const { return graph[value].type.elements(); }
  bool takes_binding(ValueId value) const {
    return !graph[value].is_leaf() || elements(value) > device.uniform_elements;
  }
};

/// Which units write and read each value, each unit once and in order.
struct Links {
  explicit Links(const Lowering& lowering);

  std::vector<std::vector<int>> writers;
  std::vector<std::vector<int>> readers;
  /// For each unit, the others that write what it reads, and that read what it writes.
  std::vector<std::vector<int>> producers;
  std::vector<std::vector<int>> consumers;
};

/// The input and the output of the convolution that `node` is, or is a gradient of.
std::pair<Shape, Shape> convolution_images(const Graph& graph, const GraphNode& node);

/// The ArgMax pool that can replace the image among the operands of a max pool's `gradient`. Each window is then
/// searched once, and not once for each of its elements. `pooled` is the shape of the pool's result.
inline Operation max_pool_positions(const GraphNode& gradient, const Shape& pooled) {
  return {Prim::Pool, {pooled, DType::Int32}, PoolAttrs{PoolOp::ArgMax, gradient.as<PoolAttrs>().window}};
}

}  // namespace weft::gpu
