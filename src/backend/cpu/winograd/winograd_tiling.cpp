#include "backend/cpu/winograd/winograd_tiling.h"

#include <algorithm>

#include "backend/cpu/simd/simd_target.h"
#include "backend/cpu/winograd/winograd_points.h"

namespace weft::cpu {
namespace {

/// Rounding errors grow about exponentially with the sum of the two axes' points, so that sum is bounded.
constexpr int kMostPointsTogether = 16;
constexpr Index kLeastWinogradChannels = 8;

/// The value of an evaluation point. `index` must not be the last, which is infinity.
double finite_point(int points, int index) {
  if (index == 0) return 0;
  const double magnitude = kWinogradPoints[points / 2 - 1][(index - 1) / 2];
  return index % 2 == 1 ? magnitude : -magnitude;
}

/// Row j has the first powers of point j, and if `scaled` divides them by its distances from the other points.
std::vector<float> power_matrix(int points, int powers, bool scaled) {
  std::vector<float> matrix(static_cast<std::size_t>(points) * powers);
  for (int j = 0; j + 1 < points; ++j) {
    double value = 1;
    for (int other = 0; scaled && other + 1 < points; ++other) {
      if (other != j) value /= finite_point(points, j) - finite_point(points, other);
    }
    for (int i = 0; i < powers; ++i, value *= finite_point(points, j))
      matrix[j * powers + i] = static_cast<float>(value);
  }
  matrix.back() = 1;
  return matrix;
}

std::vector<WinogradAxis> axis_candidates(const ConvAxis& conv) {
  std::vector<WinogradAxis> candidates = {{conv, 1, 1, conv.taps}};
  for (int points = 4; points <= kMostWinogradPoints && conv.stride == 1 && conv.taps > 2; points += 2) {
    const Index tile = points - conv.taps + 1;
    if (tile >= 2 && tile <= kLargestWinogradTile) candidates.push_back({conv, points, static_cast<int>(tile), 1});
    if (tile < points / 2) candidates.push_back({conv, points, points / 2, ceil_div(conv.taps - 1, points / 2)});
  }
  return candidates;
}

Index vector_lanes() { return simd_table<GemmKernels>().lanes; }

/// The estimated cycles of a product. Arithmetic and the loading of weights overlap, so the shorter of the two counts
/// only half.
double product_cycles(double multiply_adds, Index depth, Index weight_floats) {
  constexpr double kTileOverhead = 5;  // In steps of the depth.
  constexpr double kCyclesPerWeight = 0.9;
  const double arithmetic =
      multiply_adds / static_cast<double>(2 * vector_lanes()) * (1 + kTileOverhead / static_cast<double>(depth));
  const double streaming = kCyclesPerWeight * static_cast<double>(weight_floats);
  return std::max(arithmetic, streaming) + std::min(arithmetic, streaming) / 2;
}

}  // namespace

std::vector<float> WinogradAxis::filter_matrix() const { return power_matrix(points, most_taps(), true); }
std::vector<float> WinogradAxis::output_matrix() const { return power_matrix(points, tile, false); }

WinogradTiling::WinogradTiling(const ConvShape& conv, const WinogradAxis& down, const WinogradAxis& across,
                               bool keep_taps)
    : shape(conv), y(down), x(across), keeps_taps(keep_taps) {
  // A block should stay in the L2 cache. But each block reads all the weights, so it needs enough tiles to pay for
  // that.
  const Index fitting = kL2Floats / 2 / (points() * std::max(shape.inputs, padded_outputs()));
  const Index least = keeps_taps ? 96 : weight_floats() > 3 * kL2Floats ? 56 : 24;
  cut_into(ceil_div(shape.batch * y.tiles() * x.tiles(), std::clamp<Index>(fitting, least, 384)));
}

/// Cuts the tiles into roughly `parts` blocks: by images first, then by rows, then by columns.
void WinogradTiling::cut_into(Index parts) {
  image_parts_ = std::min(shape.batch, parts);
  const Index per_image = ceil_div(parts, image_parts_);
  // With a segmented filter, blocks above each other both transform the cells that they share, so a block keeps several
  // rows.
  row_parts_ = std::min(per_image, std::max<Index>(1, y.tiles() / std::max<Index>(1, 3 * (y.segments - 1))));
  column_parts_ = std::min(x.tiles(), std::max<Index>(1, (per_image + row_parts_ / 3) / row_parts_));
}

void WinogradTiling::share_among(Index team, Use use) {
  // With large weights and few blocks, threads split the output channels instead, so that each reads only a part of the
  // weights.
  if (use != Use::FilterGradient && (keeps_taps || weight_floats() > 2 * kL2Floats) && blocks() < team) return;
  constexpr Index kLeastTiles = 12;
  const Index parts = round_up(blocks(), team);
  if (shape.batch * y.tiles() * x.tiles() >= kLeastTiles * parts) cut_into(parts);
}

/// What the transformed filter costs, in cycles: the memory that it adds if it is stored, and otherwise the time to
/// transform it in each run.
double WinogradTiling::filter_cycles(Use use) const {
  constexpr double kCyclesWorthAFloat = 4;
  const double making = 8 * static_cast<double>(weight_floats()) / static_cast<double>(vector_lanes());
  if (use != Use::ConstantFilter) return making;
  if (keeps_taps) return making * static_cast<double>(blocks()) / (y.points > 1 && x.points > 1 ? 1 : 2);
  return kCyclesWorthAFloat *
         static_cast<double>(std::max<Index>(0, weight_floats() - shape.filter_floats() - kL2Floats / 2));
}

double WinogradTiling::estimated_cycles(Use use) const {
  const TileBlock largest = largest_block();
  const auto vectors = [](Index channels) { return static_cast<double>(ceil_div(channels, vector_lanes())); };
  const auto tiles = static_cast<double>(shape.batch * y.tiles() * x.tiles());
  const double all_cells = tiles * static_cast<double>(cells(largest)) / static_cast<double>(largest.tiles());
  const double per_vector = (y.points > 1 ? 2 : 1) + (x.points > 1 ? 2 : 0) + 1;
  const double transforms = per_vector * static_cast<double>(points()) *
                            (all_cells * (vectors(shape.inputs) + 0.5) + tiles * (vectors(shape.outputs) + 0.5));
  // The microkernel takes at least four rows at a time.
  const double rows = tiles * static_cast<double>(std::max<Index>(4, round_up(largest.tiles(), 2))) /
                      static_cast<double>(largest.tiles());
  const Index depth = use == Use::FilterGradient ? largest.tiles() : segments() * shape.inputs;
  return transforms + filter_cycles(use) +
         product_cycles(rows * static_cast<double>(weight_floats()), depth,
                        keeps_taps ? shape.filter_floats() : weight_floats());
}

std::optional<WinogradTiling> WinogradTiling::choose(const ConvShape& shape, Use use, const AlgorithmOptions& options) {
  if (!options.allows("winograd") || shape.taps() == 1 || !shape.is_planar() || shape.groups > 1 ||
      shape.height.dilation > 1 || shape.width.dilation > 1 ||
      std::min(shape.inputs, shape.outputs) < kLeastWinogradChannels) {
    return std::nullopt;
  }
  const Index depth = shape.taps() * shape.inputs;
  const Index weights = depth * round_up(shape.outputs, vector_lanes());
  // Winograd costs accuracy and memory, so it must be clearly quicker than direct convolution.
  constexpr double kMargin = 0.85;
  double best_cycles =
      kMargin *
      product_cycles(static_cast<double>(shape.output_pixels()) * static_cast<double>(weights), depth, weights);
  std::optional<WinogradTiling> best;
  const auto consider = [&](const WinogradTiling& tiling) {
    // A layout that a plan for another image size has already packed is preferred, since another would be a second copy
    // of the filter.
    constexpr double kDiscountIfPrepared = 0.75;
    double cycles = tiling.estimated_cycles(use);
    if (cycles * kDiscountIfPrepared >= best_cycles) return;
    if (options.is_prepared && options.is_prepared(tiling.layout())) cycles *= kDiscountIfPrepared;
    if (cycles >= best_cycles) return;
    best_cycles = cycles;
    best = tiling;
  };
  for (const WinogradAxis& down : axis_candidates(shape.height)) {
    for (const WinogradAxis& across : axis_candidates(shape.width)) {
      if (down.points * across.points == 1 || down.points + across.points > kMostPointsTogether) continue;
      if (use == Use::FilterGradient &&
          (down.segments * across.segments > 1 || down.conv.stride * across.conv.stride > 1))
        continue;
      const WinogradTiling tiling(shape, down, across, false);
      consider(tiling);
      if (use == Use::ConstantFilter && options.allows("winograd_taps") && tiling.segments() == 1 &&
          tiling.weight_floats() > kL2Floats)
        consider({shape, down, across, true});
    }
  }
  if (best) best->share_among(useful_threads(shape.multiply_adds() / 2, options.plan.threads), use);
  return best;
}

std::string WinogradTiling::name() const {
  return "winograd " + std::to_string(y.tile) + "x" + std::to_string(x.tile) + " from " + std::to_string(y.points) +
         "x" + std::to_string(x.points) + (keeps_taps ? " on plain taps" : "");
}

Fingerprint WinogradTiling::layout() const {
  Fingerprint key = layout_of("winograd", {shape.height.taps, shape.width.taps, shape.inputs, shape.outputs});
  return keeps_taps ? key : key.add(y.points).add(y.tile).add(x.points).add(x.tile);
}

Index WinogradTiling::padded_outputs() const { return round_up(shape.outputs, vector_lanes()); }

TileBlock WinogradTiling::block(Index index) const {
  return {Span::part(shape.batch, image_parts_, index / column_parts_ / row_parts_),
          Span::part(y.tiles(), row_parts_, index / column_parts_ % row_parts_),
          Span::part(x.tiles(), column_parts_, index % column_parts_)};
}

TileBlock WinogradTiling::largest_block() const {
  return {{0, Span::largest(shape.batch, image_parts_)},
          {0, Span::largest(y.tiles(), row_parts_)},
          {0, Span::largest(x.tiles(), column_parts_)}};
}

Index WinogradTiling::tiles_per_pass(Index channels) const {
  return std::max<Index>(1, kL1Floats / 2 / (Index{y.points} * x.tile * channels));
}

Index WinogradTiling::input_scratch_floats() const {
  return y.points * point_stride(((tiles_per_pass(shape.inputs) - 1) * x.tile + x.points) * shape.inputs);
}

/// The vertical pass, over a range of pixels that may reach into the padding.
void WinogradTiling::transform_columns(const float* image, Index input_stride, Index top, Span pixels,
                                       const LinesOut& out) const {
  const Index channels = shape.inputs;
  const Index first_row = std::clamp<Index>(-top, 0, y.points);
  const Index last_row = std::clamp<Index>(shape.height.input - top, first_row, y.points);
  const Index first = first_row < last_row ? std::clamp<Index>(0, pixels.begin, pixels.end) : pixels.end;
  const Index last = std::clamp(shape.width.input, first, pixels.end);
  const auto transform = [&](const float* from, Index stride, Span rows, Span columns) {
    if (columns.size() == 0) return;
    const Index batch = stride == channels ? columns.size() : 1;
    simd_table<WinogradKernels>().transform_input(
        y.points, {from, shape.width.input * stride, batch * channels, columns.size() / batch, stride}, rows.begin,
        rows.end, {out.data + (columns.begin - pixels.begin) * channels, out.step, channels});
  };
  transform(image, channels, {0, 0}, {pixels.begin, first});
  if (first < last) {
    transform(image + ((top + first_row) * shape.width.input + first) * input_stride, input_stride,
              {first_row, last_row}, {first, last});
  }
  transform(image, channels, {0, 0}, {last, pixels.end});
}

void WinogradTiling::transform_input(const float* input, Index input_stride, const TileBlock& block, float* to,
                                     Index point_stride, float* scratch) const {
  const Index channels = shape.inputs;
  const Index row_cells = x.cells(block.columns.size());
  const Index pass = x.points == 1 ? row_cells : tiles_per_pass(channels);
  const Index scratch_step = input_scratch_floats() / y.points;
  const WinogradKernels& kernels = simd_table<WinogradKernels>();
  for (Index n = block.images.begin; n < block.images.end; ++n) {
    const float* const image = input + n * shape.height.input * shape.width.input * input_stride;
    for (Index row = 0; row < y.cells(block.rows.size()); ++row) {
      const Index top = y.cell_start(block.rows.begin * y.conv.stride + row);
      for (Index cell = 0; cell < row_cells; cell += pass) {
        const Index count = std::min(pass, row_cells - cell);
        const Index left = x.cell_start(block.columns.begin * x.conv.stride + cell);
        const Span pixels{left, left + (count - 1) * x.tile + x.points};
        transform_columns(image, input_stride, top, pixels,
                          x.points == 1 ? LinesOut{to, point_stride} : LinesOut{scratch, scratch_step});
        for (Index i = 0; i < y.points && x.points > 1; ++i) {
          kernels.transform_input(x.points, {scratch + i * scratch_step, channels, channels, count, x.tile * channels},
                                  0, x.points, {to + i * x.points * point_stride, point_stride, channels});
        }
        to += count * channels;
      }
    }
  }
}

}  // namespace weft::cpu
