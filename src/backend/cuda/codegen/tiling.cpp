#include "backend/cuda/codegen/tiling.h"

#include "backend/cuda/codegen/source.h"

namespace weft::cuda {
namespace {

// A part of the depth must be long enough to repay the launch that joins the parts.
constexpr std::int64_t kShortestSplit = 512;
// Shallower products are bound by memory, where more and smaller blocks do better.
constexpr std::int64_t kShallowDepth = 192;

// The tile width that wastes least, counting each tile's own loads of the other operand as 32 further columns.
std::int64_t tile_columns(const ProductShape& shape, std::int64_t widest) {
  if (shape.n_varies) return 64;
  const std::int64_t n = shape.n;
  std::int64_t best = 16;
  for (const std::int64_t columns : {32, 48, 64, 96, 128}) {
    if (columns <= widest && ceil_div(n, columns) * (columns + 32) <= ceil_div(n, best) * (best + 32)) best = columns;
  }
  return best;
}

// Four warps, of which each has a multiple of 16 rows and columns.
Tiling four_warps(std::int64_t rows, std::int64_t columns, std::int64_t depth) {
  const int warps_n = columns % 32 == 0 && columns >= rows / 2 ? 2 : 1;
  return {rows, columns, depth, 4 / warps_n, warps_n, 1};
}

Tiling tiling_by_size(const ProductShape& shape, const Target& target) {
  const bool gathers = shape.a.width == 1 || shape.b.width == 1;
  const std::int64_t depth = (shape.k <= 16 && !shape.k_varies) || gathers ? 16 : 32;
  const std::int64_t possible_splits = std::max<std::int64_t>(shape.k / (2 * kShortestSplit), 1);
  const auto fills = [&](const Tiling& tiling, double waves) {
    return static_cast<double>(tiling.blocks(shape) * possible_splits) >= waves * target.processors;
  };
  const Tiling large = four_warps(128, tile_columns(shape, 128), depth);
  const bool wastes_rows = ceil_div(shape.m, 128) * 128 * 7 > ceil_div(shape.m, 64) * 64 * 8;
  if (!gathers && !wastes_rows && shape.k > kShallowDepth && fills(large, 1.5)) return large;
  for (const std::int64_t widest : {128, 64}) {
    const Tiling medium = four_warps(64, tile_columns(shape, gathers ? 64 : widest), depth);
    if (shape.m > 32 && fills(medium, 1.5)) return medium;
  }
  const std::int64_t columns = shape.n <= 16 && !shape.n_varies ? 16 : 32;
  if (shape.k <= 32 && !shape.k_varies) return four_warps(columns == 16 ? 64 : 32, columns, depth);
  return {shape.m <= 16 && !shape.m_varies ? 16 : 32, columns, 64, 1, 1, 4, 4};
}

}  // namespace

std::int64_t Tiling::blocks(const ProductShape& shape) const {
  return shape.batch * ceil_div(shape.m, rows) * ceil_div(shape.n, columns) * splits;
}

std::int64_t Tiling::shared_bytes(const ProductShape& shape) const {
  const auto floats = [&](const ProductOperand& operand, std::int64_t side) {
    return operand.depth_is_inner ? side * (depth + 4) : depth * (side + 8);
  };
  const std::int64_t used_stages = std::min<std::int64_t>(stages, ceil_div(ceil_div(shape.k, depth), splits));
  return 4 * std::max(used_stages * (floats(shape.a, rows) + floats(shape.b, columns)), warps_k * rows * (columns + 8));
}

Tiling choose_tiling(const ProductShape& shape, bool whole_rows, const Target& target) {
  Tiling tiling = tiling_by_size(shape, target);
  if (whole_rows && shape.n > tiling.columns) {
    const std::int64_t columns = ceil_div(shape.n, 64) * 64;
    tiling = {32, columns, 16, 1, 4, 1, 2};
  }
  const std::int64_t blocks = tiling.blocks(shape);
  if (!whole_rows && shape.k >= 3 * kShortestSplit && blocks < target.processors) {
    tiling.splits = std::min(2 * std::int64_t{target.processors} / blocks, shape.k / kShortestSplit);
  }
  while (tiling.shared_bytes(shape) > target.shared_bytes && tiling.stages > 2) --tiling.stages;
  if (tiling.shared_bytes(shape) > target.shared_bytes) tiling = four_warps(64, tiling.columns, 16);
  return tiling;
}

}  // namespace weft::cuda
