// The kernels that every GPU has from one description. Only the reductions, the rows and the scan use workgroup
// memory: in all others a thread gathers what its own elements need.
#pragma once

#include <functional>

#include "backend/gpu/codegen/emitter.h"

namespace weft::gpu {

void emit_random(Emitter& out, const Task& task);
void emit_pad(Emitter& out, const Task& task);
void emit_gather(Emitter& out, const Task& task);
void emit_search(Emitter& out, const Task& task);
void emit_sorting_top_k(Emitter& out, const Task& task);
void emit_sorting_scatter(Emitter& out, const Task& task);
void emit_fft(Emitter& out, const Task& task);
void emit_resize(Emitter& out, const Task& task);
void emit_resize_gradient(Emitter& out, const Task& task);
void emit_pool(Emitter& out, const Task& task);
void emit_pool_gradient(Emitter& out, const Task& task);
/// Loops over the window, for groups that are too small to fill the tiles of a product.
void emit_direct_convolution(Emitter& out, const Task& task);

/// The shapes that a convolution or one of its gradients relates.
struct ConvShapes {
  ConvShapes(const Emitter& out, const Task& task);
  Shape x, y;
  std::int64_t groups, group_inputs, group_outputs, taps;
};

struct WindowFacts {
  std::int64_t taps;
  /// Whether some tap reads padding.
  bool padded;
};

/// Pixels are counted over the whole batch, and taps in row-major order. This sets `$taps`, and `$over_taps` to the
/// head of a loop over `tap`. It declares four functions of `(pixel: usize, tap: usize)`:
/// - `tap_source`: the input pixel that an output's tap reads, if `tap_is_inside`.
/// - `tap_reader`: the output pixel whose tap reads an input, if `tap_has_reader`.
WindowFacts define_window(KernelSource& source, const Window& window, const Shape& x, const Shape& y);

struct Reduction {
  std::int64_t outputs;
  std::int64_t terms;
  /// True if consecutive elements in memory belong to consecutive outputs. False if they are terms of one output.
  bool along_outputs;
  int width;
  DType dtype;
  ReduceOp op;
  /// Gives the body of a function of output `o` and term `r`, which returns `width` neighbours.
  std::function<std::string(KernelSource&)> term;
};

/// Sets `$identity`, and declares `$combine` for two elements. `suffix` tells several in one kernel apart.
void define_combine(KernelSource& source, ReduceOp op, DType dtype, const std::string& suffix = "");
void emit_reduction(Emitter& out, const Task& task, const Reduction& reduction);
/// Finishes a task whose anchor is the sum of `parts` arrays that follow each other in `value`.
void emit_sum_of_parts(Emitter& out, const Task& task, ValueId value, std::int64_t parts);
/// `producer`, if given, is the elementwise task that computes the operand, and is fused into the kernel.
void emit_reduce(Emitter& out, const Task& task, const Task* producer = nullptr);
void emit_scan(Emitter& out, const Task& task);

/// The code for a unit of kind Rows. `lanes` threads keep one row in their registers through all of the unit's tasks.
struct FusedRows {
  FusedRows(const Emitter& out, const Unit& unit);

  /// The statements for row `row`, by thread `lane`, which stores only if `live`. The elements of a product that
  /// starts the unit are `product_at(column)`.
  std::string statements(KernelSource& source) const;
  KernelInfo info() const;

  const Emitter& out;
  const Unit& unit;
  int width, lanes;
  /// How many times a thread takes `width` elements.
  std::int64_t packs;
  /// The values that the unit writes and no other unit reads.
  std::set<ValueId> unstored;
};

void emit_rows(Emitter& out, const FusedRows& rows);

}  // namespace weft::gpu
