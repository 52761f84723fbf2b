// The elementwise work that is fused after a kernel, done to each tile of its output while that is in cache.
#pragma once

#include <cstdint>
#include <memory>

#include "backend/cpu/runtime/kernel.h"

namespace weft::cpu {

class CompiledRegion;

/// A block of a kernel's result, which is seen as a matrix whose columns are its last axis.
struct OutputTile {
  float* data;  ///< The block's first element: in the output, or in scratch.
  std::int64_t row_stride;
  std::int64_t first_row;
  std::int64_t rows;
  std::int64_t first_column;
  std::int64_t columns;
};

/// Kernels are only given epilogues that take and give float32.
class Epilogue {
 public:
  /// Does nothing.
  Epilogue() = default;
  /// `held` is the value in the tiles that `apply` is given. A kernel that does the first instructions itself, in
  /// registers, passes the last of them, after checking `can_resume`.
  explicit Epilogue(const KernelSpec& spec, plan::Operand held = {plan::Operand::Anchor, 0});

  /// Whether the region's store can be computed from `held` and the loads, without the anchor.
  static bool can_resume(const plan::Region& region, plan::Operand held);

  bool empty() const { return compiled_ == nullptr; }

  /// Turns the tile into the stored value, in place. `inputs` has a pointer for each of `Step::inputs`. It needs no
  /// scratch. A call costs some tens of nanoseconds; tiles of whole, dense rows are the quickest.
  void apply(const void* const* inputs, const OutputTile& tile) const {
    if (!empty()) run(inputs, tile);
  }

 private:
  void run(const void* const* inputs, const OutputTile& tile) const;

  std::shared_ptr<const CompiledRegion> compiled_;
  int first_load_ = 0;
};

}  // namespace weft::cpu
