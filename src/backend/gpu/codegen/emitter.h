// Turns a lowering's units into kernels. A back end derives from `Emitter` to add kernels of its own, and to print
// every kernel in its language.
#pragma once

#include <deque>

#include "backend/gpu/codegen/kernel_source.h"

namespace weft::gpu {

struct FusedRows;

/// The `count` threads of a workgroup that cooperate on one result. They are `step` threads apart.
struct Lanes {
  int count;
  int step = 1;
};

class Emitter {
 public:
  explicit Emitter(const Lowering& lowering);
  Emitter(const Emitter&) = delete;
  Emitter& operator=(const Emitter&) = delete;
  virtual ~Emitter() = default;

  /// The graph without the scratch values and tables that kernels add. `operator[]` finds those too.
  const Graph& graph;
  const DeviceTraits& device;
  /// For each value, a bit for each axis whose size differs among the graphs that are to share these kernels. Empty if
  /// the kernels are for this graph alone.
  std::vector<std::uint32_t> varying_axes;

  const GraphNode& operator[](ValueId id) const { return id < graph.size() ? graph[id] : added_[id - graph.size()]; }
  const GraphNode& node(const Task& task) const { return graph[task.anchor]; }
  const Shape& operand_shape(const Task& task, int index) const { return graph[node(task).inputs[index]].shape(); }
  /// The strides of an anchor's operand, with 0 for each axis of size 1, along which the operand may broadcast.
  Ints operand_strides(const Task& task, int index) const;
  bool takes_binding(ValueId value) const { return lowering_.takes_binding(value); }
  /// Whether `varying_axes` has this axis of the value. A negative axis counts from the end.
  bool varies(ValueId value, int axis) const;
  /// How many elements each thread of an elementwise task takes: 4 or 1. A small task whose length varies gets 1, so
  /// that one kernel serves every length.
  int map_width(const Task& task) const;

  /// A new value for a kernel's intermediate results.
  ValueId scratch(std::int64_t count, DType dtype);
  /// A constant of 32-bit elements.
  ValueId table(const void* words, std::int64_t count, DType dtype);
  ValueId table(BufferPtr words, DType dtype);
  /// Appends the values that kernels have added to the lowering's graph.
  void add_values_to(Graph& whole);

  virtual void emit_unit(int index);
  /// Emits the kernels that all GPUs share. A back end overrides it for the primitives that it runs itself.
  virtual void emit_task(const Task& task);
  /// Appends a launch of `groups` workgroups of `threads` threads. `body` sees the indices `group`, `local` and
  /// `thread`. It must check its bounds, since a back end may round the number of groups up.
  virtual void launch(KernelSource& source, KernelInfo info, std::int64_t groups, int threads,
                      std::string_view body) = 0;
  /// Declares `fn NAME(local: u32, value: $V) -> $V`, which gives each thread the fold of its lanes' values by the
  /// function `$combine`. All threads must call it, and only once.
  virtual void define_fold(KernelSource& source, const std::string& name, Lanes lanes, int width) const;

  /// One thread for each `width` positions. `anchor`, unless it is empty, is the body of a function of `i` that gives
  /// their elements. It sees what `set_element` sets.
  void map_elements(KernelSource& source, const Task& task, int width, std::string_view anchor);

  FusedRows fused_rows(int index) const;

 protected:
  const Lowering& lowering_;

 private:
  const Links links_;
  std::deque<GraphNode> added_;
};

/// A task with no epilogue, which stores its anchor's result in `value`. Work that takes several launches uses it for
/// all but the last.
Task storing_task(ValueId value, std::int64_t count, KernelInfo info);
KernelInfo batch_info(const Unit& unit);

}  // namespace weft::gpu
