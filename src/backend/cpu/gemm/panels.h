// The packed form of a product's right operand: panels of a few vectors' columns, each one contiguous.
#pragma once

#include "backend/cpu/gemm/algorithm.h"

namespace weft::cpu {

/// Blocks of rows start at multiples of this, which most tile heights divide.
inline constexpr Index kRowUnit = 12;

/// A matrix in memory. One of the strides is 1.
struct MatrixView {
  const float* data;
  Index row_stride;
  Index column_stride = 1;

  MatrixView from(Index row, Index column) const {
    return {data + row * row_stride + column * column_stride, row_stride, column_stride};
  }
};

class Panels {
 public:
  /// The layout for a left operand whose `Rows` have `runs` runs of `depth` elements. `may_be_narrow` allows the layout
  /// for fewer columns than a vector has lanes.
  Panels(Index runs, Index depth, Index columns, bool may_be_narrow = false, bool bf16_pairs = false);

  /// Whether vectors run along the depth. Such panels store plain sums, and ignore the epilogue in a `Target`.
  bool narrow() const { return narrow_; }
  Index count() const { return count_; }
  Span all() const { return {0, count_}; }
  Index columns() const { return columns_; }
  Span columns(Span panels) const { return {first_column(panels.begin), first_column(panels.end)}; }
  Span columns(Index panel) const { return columns({panel, panel + 1}); }
  /// The columns of a panel, filled up to whole vectors.
  Index width(Index panel) const { return round_up(columns(panel).size(), kernels_->lanes); }
  Index widest() const { return std::max(width(0), width(count_ - 1)); }
  Index scratch_columns() const {
    return std::min(round_up(columns_, kernels_->lanes), kColumnsPackedTogether + kernels_->lanes);
  }
  Index offset(Index panel) const { return first_column(panel) * column_floats_; }
  Index floats() const { return column_floats_ * (narrow_ ? columns_ : round_up(columns_, kernels_->lanes)); }

  /// Packs panels of `matrix` into their places in `packed`.
  void pack(MatrixView matrix, Span panels, float* packed) const;
  /// Packs `matrices` matrices that lie `distance` apart, one after another.
  void pack_all(MatrixView first, Index matrices, Index distance, float* packed, Workers& workers) const;

  /// The inverse of `pack`, for all panels.
  void unpack(const float* packed, float* matrix, Index row_stride, Index column_stride = 1) const;
  /// The `Needs::layout` of `matrices` matrices one after another, each of which has `groups` groups side by side.
  Fingerprint layout(Index matrices, Index groups, bool transposed) const;

  /// `target` starts at the first column of `panels`. `upcoming` is what the caller will multiply by next.
  void multiply(const Rows& rows, const float* packed, Span panels, const Target& target,
                const float* upcoming = nullptr) const;
  /// The same for a matrix that is not packed. `scratch` has `scratch_columns()` floats for each of its rows.
  void multiply_unpacked(const Rows& rows, MatrixView matrix, Span panels, const Target& target, bool accumulate,
                         float* scratch) const;
  /// The same for the rows of a packed matrix from `first_row` on. Not for narrow panels.
  void multiply_part(const Rows& rows, const float* packed, Index first_row, Span panels, const Target& target,
                     bool accumulate, const float* upcoming = nullptr) const;

 private:
  /// `multiply_unpacked` packs this many columns at a time, so that it reads several whole cache lines of each row.
  static constexpr Index kColumnsPackedTogether = 64;

  Index first_column(Index panel) const { return panel == count_ ? columns_ : panel * panel_columns_; }
  /// Multiplies some of the first panels, if the rows are few. Returns the first panel that is left.
  Index multiply_few_rows(const Rows& rows, const Panel& first, Index distance, Span panels, const Target& target,
                          bool accumulate) const;
  void pack_rows(MatrixView matrix, Index rows, Index panel, float* to) const;
  void pack_narrow(MatrixView matrix, Index panel, float* to) const;

  const GemmKernels* kernels_;
  decltype(GemmKernels::multiply) multiply_;
  Index runs_;
  Index depth_;
  Index columns_;
  bool narrow_;
  Index panel_columns_;
  Index count_;
  Index column_floats_;
};

/// A division of a product into tasks.
struct ProductSplit {
  Index rows;
  Index panels;
  Index row_parts = 1;
  Index column_parts = 1;

  /// Parts have about `most_rows` rows at most. `repeats` is the number of such products that run together.
  ProductSplit(Index row_count, Index depth, const Panels& layout, Index most_rows, int threads, Index repeats = 1);

  Index tasks() const { return row_parts * column_parts; }
  Span rows_of(Index task) const { return Span::part(rows, row_parts, task / column_parts, kRowUnit); }
  Span panels_of(Index task) const { return Span::part(panels, column_parts, task % column_parts); }
  Index largest_rows() const { return Span::largest(rows, row_parts, kRowUnit); }
};

/// How many rows to multiply by all panels at once, if each takes up `row_floats` of the cache.
Index cached_rows(Index row_floats, const Panels& panels);

}  // namespace weft::cpu
