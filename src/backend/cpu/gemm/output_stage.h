// A step's epilogue, divided into what a microkernel does in registers and what is done to each tile afterwards.
#pragma once

#include "backend/cpu/elementwise/epilogue.h"
#include "backend/cpu/gemm/microkernels.h"
#include "backend/cpu/runtime/kernel.h"

namespace weft::cpu {

/// The same target, with its origin moved to a row and a column.
inline Target offset_target(Target target, Index row, Index column) {
  target.data += row * target.stride + column;
  if (target.bias != nullptr) target.bias += column;
  if (target.scale != nullptr) target.scale += column;
  if (target.shift != nullptr) target.shift += column;
  if (target.addend != nullptr) target.addend += row * target.addend_stride + column;
  if (target.slopes != nullptr) target.slopes += column;
  return target;
}

/// The result of one run, as a matrix whose columns are its last axis, with the part of the epilogue that is not done
/// in registers.
struct Output {
  Target target;
  const Epilogue* rest;
  const void* const* inputs;

  Target at(Index row, Index column = 0) const { return offset_target(target, row, column); }
  /// Like `at`, but the sums are stored at `data`, in scratch. The bias and the addend still follow `row` and `column`.
  Target in_scratch(float* data, Index stride, Index row, Index column = 0) const;

  /// Applies the rest of the epilogue. Call it once for each block, after its sums are stored.
  void complete(Index row, Index rows, Index column, Index columns) const {
    if (!rest->empty()) complete(at(row, column), row, rows, column, columns);
  }
  void complete(const Target& block, Index row, Index rows, Index column, Index columns) const {
    rest->apply(inputs, {block.data, block.stride, row, rows, column, columns});
  }
};

class OutputStage {
 public:
  OutputStage(const KernelSpec& spec, bool in_registers);

  /// `inputs` has a pointer for each of the step's inputs.
  Output bind(const void* const* inputs, float* data, Index stride) const;

 private:
  struct Source {
    int input = -1;
    Index offset = 0;

    const float* in(const void* const* inputs) const {
      return input < 0 ? nullptr : static_cast<const float*>(inputs[input]) + offset;
    }
  };

  bool absorb(const KernelSpec& spec, const plan::Instruction& instruction, plan::Operand held);
  bool absorb_scale(const GraphNode& factor);
  bool absorb_activation(const UnaryAttrs& unary);

  Target settings_;
  Source bias_;
  Source scale_;
  Source shift_;
  Source addend_;
  Source slopes_;
  Epilogue rest_;
};

}  // namespace weft::cpu
