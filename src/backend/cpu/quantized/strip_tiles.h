// Covers a product with register tiles. Only *_simd.cpp files include this.
#pragma once

#include "backend/cpu/gemm/register_tile.h"
#include "backend/cpu/quantized/quantized_ops.h"

namespace weft::cpu {
namespace {

HWY_INLINE HWY_MAYBE_UNUSED Int32s load_words(const std::int32_t* from) { return hn::LoadU(kInt, from); }
HWY_INLINE HWY_MAYBE_UNUSED Floats load_header(const std::int32_t* from) {
  return hn::BitCast(kFloat, load_words(from));
}

/// Where a tile lies, and its share of the work of fetching the next strips.
struct StripTile {
  Index row;
  Index strip;
  const char* fetch;
  /// The bytes by which `fetch` advances for each word along the depth.
  Index fetch_step;

  HWY_INLINE TilePlace place(const Strips& strips, Index rows, Index vectors) const {
    return {row, strip * kLanes, rows, lanes_of(strips.columns - (strip + vectors - 1) * kLanes)};
  }

  template <int kVectors>
  HWY_INLINE void prefetch_next_strips() {
    WEFT_UNROLLED for (int byte = 0; byte < kVectors * kLanes * 4; byte += 64) __builtin_prefetch(fetch + byte, 0, 2);
    fetch += fetch_step;
  }
};

template <int kRows, int kVectors, class Multiply>
HWY_INLINE void cover_rows(StripTile tile, Index rows, Index share, const Multiply& multiply) {
  for (; tile.row + kRows <= rows; tile.row += kRows, tile.fetch += share)
    multiply.template operator()<kRows, kVectors>(tile);
  // The last rows take a smaller tile. WebAssembly has only the tile of one row for them, to keep the download small.
  if constexpr (kRows > 1) {
    if (tile.row < rows)
      cover_rows<HWY_ARCH_WASM || kVectors == 1 ? 1 : kRows - 1, kVectors>(tile, rows, share, multiply);
  }
}

/// Calls `multiply<rows, vectors>(tile)` with tiles of at most this size.
template <int kRows, int kVectors, class Multiply>
HWY_INLINE void cover_strips(Index rows, const Strips& strips, const Multiply& multiply) {
  const Index count = (strips.columns + kLanes - 1) / kLanes;
  const Index share = kVectors * strips.stride * 4 / ((rows + kRows - 1) / kRows),
              step = share / (strips.blocks * strips.block_words);
  const auto tile_at = [&](Index strip) {
    return StripTile{0, strip, reinterpret_cast<const char*>(strips.data + (strip + kVectors) * strips.stride), step};
  };
  Index strip = 0;
  for (; strip + kVectors <= count; strip += kVectors)
    cover_rows<kRows, kVectors>(tile_at(strip), rows, share, multiply);
  for (; strip < count; ++strip) cover_rows<kRows, 1>(tile_at(strip), rows, share, multiply);
}

}  // namespace
}  // namespace weft::cpu
