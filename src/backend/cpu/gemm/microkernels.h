// The vector loops under products and convolutions. They know nothing of threads or graphs. Sizes are in floats.
#pragma once

#include <cstdint>

namespace weft::cpu {

using Index = std::int64_t;

enum class Activation : std::uint8_t { None, Floor, Clamp, Leaky, Prelu, HardSwish };

/// Where sums go, and what is done to them while they are still in registers.
struct Target {
  float* data = nullptr;
  Index stride = 0;
  const float* bias = nullptr;  ///< One for each column.
  /// One of each for each column, or null. Finished sums are multiplied by the first, and then the second is added.
  const float* scale = nullptr;
  const float* shift = nullptr;
  const float* addend = nullptr;
  Index addend_stride = 0;
  bool add_after_activation = false;
  Activation activation = Activation::None;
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
  /// As much memory as this panel has is fetched from here in the course of the product.
  const float* upcoming;
};

struct GemmKernels {
  int lanes;
  /// The width that is quickest. A panel may be narrower, or one vector wider.
  int panel_vectors;
  /// `accumulate` starts from what the target holds, in place of the bias.
  void (*multiply)(const Rows& rows, const Panel& panel, const Target& target, bool accumulate);
  /// For up to `kFewRows` plain rows, by whole panels that lie `distance` apart. It reads several panels at once, as
  /// one stream alone does not draw the memory's bandwidth. Returns how many of the `count` panels it has done.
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
  /// Copies rows, and writes nothing else.
  void (*move_rows)(const float* from, Index from_stride, float* to, Index to_stride, Index rows, Index columns);
  /// The largest magnitude in some rows, as the bits of a float. NaN counts as larger than infinity.
  std::int32_t (*largest_magnitude)(const float* from, Index stride, Index rows, Index columns);
  /// The same for each row.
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
