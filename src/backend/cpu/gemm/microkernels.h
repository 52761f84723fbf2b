// The vector loops (microkernels) of matrix products. They know nothing of threads or graphs. Sizes are in floats.
#pragma once

#include <cstdint>

namespace weft::cpu {

using Index = std::int64_t;

/// The activations that a microkernel applies in registers. `RegisterTile` relies on `Clamp` being the last of those
/// that only bound a value.
enum class FusedActivation : std::uint8_t { None, LowerBound, Clamp, Leaky, Prelu, HardSwish };

/// Where a microkernel stores its sums, and the epilogue that it applies while they are still in registers.
struct Target {
  float* data = nullptr;
  Index stride = 0;
  const float* bias = nullptr;  ///< One for each column.
  /// Null, or one value for each column. A finished sum becomes `sum * scale + shift`.
  const float* scale = nullptr;
  const float* shift = nullptr;
  const float* addend = nullptr;
  Index addend_stride = 0;
  bool add_after_activation = false;
  FusedActivation activation = FusedActivation::None;
  float low = 0;                  ///< The lower bound, or the slope of Leaky.
  float high = 0;                 ///< The upper bound, or a positive factor after HardSwish.
  const float* slopes = nullptr;  ///< One for each column, for Prelu.
};

/// The left operand of a product. A row is made of runs of `depth` elements, which is how a window of an image is read
/// where it lies: element k of run s of row r is `data[row_offsets[r] + run_offsets[s] + k * step]`.
struct Rows {
  const float* data;
  Index count;
  Index depth;
  Index stride = 0;  ///< From row to row, if there are no `row_offsets`.
  Index step = 1;
  const Index* row_offsets = nullptr;
  Index runs = 1;
  const Index* run_offsets = nullptr;  ///< Null for one run at 0.
};

/// A few vectors' worth of the right operand's columns.
struct Panel {
  const float* data;
  Index stride;
  Index columns;
  /// The weights that will be needed next. A panel's worth of them is prefetched during the product.
  const float* upcoming;
};

struct GemmKernels {
  int lanes;
  /// The quickest width of a panel, in vectors. A panel may be narrower, or one vector wider.
  int panel_vectors;
  /// `accumulate` starts from what the target holds, in place of the bias.
  void (*multiply)(const Rows& rows, const Panel& panel, const Target& target, bool accumulate);
  /// For up to `kFewRows` rows without offset lists, and whole panels that lie `distance` apart. Such a product is
  /// limited by memory, and one sequential stream cannot use its full bandwidth, so several panels are read at once.
  /// Returns how many of the `count` panels it has done.
  Index (*multiply_few_rows)(const Rows& rows, const Panel& first, Index distance, Index count, const Target& target,
                             bool accumulate);
  /// As `multiply`, where each element is a pair of bf16 values. Null if the processor has no such instruction.
  void (*multiply_pairs)(const Rows& rows, const Panel& panel, const Target& target, bool accumulate);
  /// Rounds rows to bf16, and writes dense rows of `half` pairs: element c with element c + half, or with zero.
  void (*pair_halves)(const float* from, Index from_stride, float* to, Index rows, Index columns, Index half);
  /// For at most `kNarrowColumns` columns, with vectors along the runs, whose step must be 1. The panel is laid out as
  /// [run, vector of the run, column, lane]. It stores plain sums.
  void (*multiply_narrow)(const Rows& rows, const Panel& panel, float* out, Index out_stride);
  /// Copies rows, and fills each up to a whole vector with zeros.
  void (*copy_rows)(const float* from, Index from_stride, float* to, Index to_stride, Index rows, Index columns);
  /// Copies rows, and unlike `copy_rows` writes nothing past their ends.
  void (*move_rows)(const float* from, Index from_stride, float* to, Index to_stride, Index rows, Index columns);
  /// The largest magnitude in some rows, as the bits of a float. NaN counts as larger than infinity.
  std::int32_t (*largest_magnitude)(const float* from, Index stride, Index rows, Index columns);
  /// Writes the `largest_magnitude` of each row.
  void (*row_magnitudes)(const float* from, Index stride, Index rows, Index columns, std::int32_t* out);
  /// to[c][r] = from[r][c].
  void (*transpose)(const float* from, Index from_stride, float* to, Index to_stride, Index rows, Index columns);
};

inline constexpr int kNarrowColumns = 4;
inline constexpr int kFewRows = 3;
inline constexpr std::int32_t kInfinityBits = 0x7f800000;
/// `copy_rows` fetches this many rows ahead, so it is best given that many at a time.
inline constexpr Index kPackedRows = 16;

/// Rows of one length, a fixed distance apart.
struct StridedRows {
  const float* data;
  Index stride;
};

}  // namespace weft::cpu
