// Winograd's (Toom-Cook) convolution: tiles of the input and the filter are evaluated as polynomials at a few points,
// multiplied there, and interpolated. Each axis is treated on its own.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "backend/cpu/convolution/conv_shape.h"
#include "backend/cpu/winograd/winograd_microkernels.h"

namespace weft::cpu {

/// A long filter is cut into segments that start a tile apart, so that all of them use the same transformed tiles,
/// which are called cells. With one point nothing is transformed: tiles and cells are pixels, and segments are taps.
struct WinogradAxis {
  ConvAxis conv;
  int points = 1;
  int tile = 1;
  Index segments = 1;

  Index tiles() const { return ceil_div(conv.output, tile); }
  /// The cells that a run of tiles reads.
  Index cells(Index tile_count) const { return (tile_count - 1) * conv.stride + segments; }
  Index cell_start(Index cell) const { return cell * tile - conv.pad; }
  /// How many of a tile's outputs lie inside the result. Only the last tile can have fewer than `tile`.
  int kept(Index tile_index) const { return static_cast<int>(std::min<Index>(tile, conv.output - tile_index * tile)); }
  int most_taps() const { return points - tile + 1; }
  int taps(Index segment) const { return segment + 1 < segments ? tile : static_cast<int>(conv.taps - segment * tile); }

  /// A matrix with a row for each point, which evaluates `most_taps()` taps.
  std::vector<float> filter_matrix() const;
  /// The transpose of the matrix that interpolates `tile` outputs.
  std::vector<float> output_matrix() const;
};

/// Tiles that are transformed and multiplied together.
struct TileBlock {
  Span images;
  Span rows;
  Span columns;

  Index tiles() const { return images.size() * rows.size() * columns.size(); }
};

class WinogradTiling {
 public:
  enum class Use : std::uint8_t { ConstantFilter, ChangingFilter, FilterGradient };

  /// The tiling that is estimated to be quickest, if it beats direct convolution.
  static std::optional<WinogradTiling> choose(const ConvShape& shape, Use use, const AlgorithmOptions& options);

  std::string name() const;
  /// The `Needs::layout` of the prepared filter. Untransformed taps have the same layout for every tiling.
  Fingerprint layout() const;
  Index points() const { return Index{y.points} * x.points; }
  Index segments() const { return y.segments * x.segments; }
  Index padded_outputs() const;
  Index weight_floats() const { return points() * segments() * shape.inputs * padded_outputs(); }

  Index blocks() const { return image_parts_ * row_parts_ * column_parts_; }
  TileBlock block(Index index) const;
  TileBlock largest_block() const;
  Index cells(const TileBlock& block) const {
    return block.images.size() * y.cells(block.rows.size()) * x.cells(block.columns.size());
  }
  /// A distance between the points' matrices that has room for `floats`, and spreads them over the cache's sets.
  static Index point_stride(Index floats) { return round_up(floats, 2 * kLineFloats) + kLineFloats; }

  /// How many tiles of a row go through both passes of a transform together, so that they stay in the L1 cache.
  Index tiles_per_pass(Index channels) const;
  Index input_scratch_floats() const;
  /// Writes [point][image, cell row, cell column][channel].
  void transform_input(const float* input, Index input_stride, const TileBlock& block, float* to, Index point_stride,
                       float* scratch) const;

  ConvShape shape;
  WinogradAxis y;
  WinogradAxis x;
  /// Whether each block transforms the filter for itself. See `WinogradTaps`.
  bool keeps_taps;

 private:
  WinogradTiling(const ConvShape& conv, const WinogradAxis& down, const WinogradAxis& across, bool keep_taps);

  void cut_into(Index parts);
  void share_among(Index team, Use use);
  double filter_cycles(Use use) const;
  double estimated_cycles(Use use) const;
  void transform_columns(const float* image, Index input_stride, Index top, Span pixels, const LinesOut& out) const;

  Index image_parts_ = 1;
  Index row_parts_ = 1;
  Index column_parts_ = 1;
};

}  // namespace weft::cpu
