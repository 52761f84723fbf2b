// What the generators of launches share. Each family of primitives has a file.
#pragma once

#include <functional>

#include "backend/cuda/codegen/device_headers.h"
#include "backend/cuda/codegen/source.h"

namespace weft::cuda {

struct Emitter {
  /// Adding scratch memory or a table adds a node, so no reference to one may be held across that.
  Graph& graph;
  const Target& target;
  Precision precision;
  std::vector<Launch> launches;

  GraphNode node(const Task& task) const { return graph[task.anchor]; }
  Shape operand_shape(const Task& task, int index) const { return graph[graph[task.anchor].inputs[index]].shape(); }
  ValueId scratch(std::int64_t count, DType dtype) { return graph.add({Prim::Input, {{count}, dtype}}, {}); }

  /// One thread for each `width` positions. `anchor` is an expression of `i` for their elements.
  void emit_map(Source& source, const Task& task, int width, const std::string& anchor,
                std::initializer_list<const char*> headers = {});
};

/// A task that stores what it is given, for the first part of work that takes several launches.
Task storing_task(ValueId value, std::int64_t count, KernelInfo info);

struct Reduction {
  std::int64_t outputs;
  std::int64_t terms;
  /// Whether neighbours in memory belong to neighbouring outputs, or else to neighbouring terms.
  bool along_outputs;
  int width;
  /// That of the terms.
  DType dtype;
  ReduceOp op;
  /// Prints the body of a function of output `o` and term `r`.
  std::function<void(Source&)> term;
  /// An expression of `total`.
  std::string result = "total";
};

/// Arguments for the templates of reductions.cuh: the identity, then the function that combines.
std::string identity_of(ReduceOp op, DType dtype);
std::string combiner_of(ReduceOp op);
/// What a Reduce over `terms` gives for `total`.
std::string reduced_result(ReduceOp op, std::int64_t terms);
void emit_reduction(Emitter& out, const Task& task, const Reduction& reduction, const char* header = "");
/// Finishes a task whose anchor is the sum of `parts` arrays that follow each other in `value`.
void emit_sum_of_parts(Emitter& out, const Task& task, ValueId value, std::int64_t parts);
/// Reduce, ArgReduce and Scan. `producer`, if given, makes the operand of a Reduce.
void emit_along_axes(Emitter& out, const Task& task, const Task* producer = nullptr);

void emit_indexing(Emitter& out, const Task& task);
void emit_window(Emitter& out, const Task& task);

/// Prints `using G = Windows<...>`.
void define_windows(Source& source, const Window& window, const Shape& x, const Shape& y);

/// The shapes that a convolution or one of its gradients relates.
struct ConvShapes {
  ConvShapes(const Emitter& out, const Task& task);
  Shape x, y;
  std::int64_t groups, group_inputs, group_outputs, taps;
};

/// A unit of kind Rows, as code for one row.
struct RowProgram {
  const Unit& unit;
  /// The values that it writes and no other unit reads.
  std::set<ValueId> unstored;

  int lanes() const;
  /// The code for row `row`, by thread `lane`. A product's elements are `anchor(column)`.
  void print(Source& source, const Graph& graph) const;
  KernelInfo info() const;
};

/// MatMul and the convolutions. With `rows`, the task is its first.
void emit_product(Emitter& out, const Task& task, const RowProgram* rows = nullptr);
void emit_rows(Emitter& out, const RowProgram& rows);
void emit_chain(Emitter& out, const Unit& unit);
void emit_batch(Emitter& out, const Unit& unit);

}  // namespace weft::cuda
