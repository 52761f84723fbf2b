#include "backend/cpu/gemm/register_tile.h"

namespace weft::cpu {
namespace {

constexpr int kPanelVectors = kVectorRegisters == 32 ? 4 : 2;
constexpr Index kCacheLine = 64;
constexpr Index kDepthThatHidesFetches = 64;
/// Loops along the depth are unrolled this far. Fewer instructions matter most where two threads share a core. In a
/// browser, a small download matters more.
constexpr int kDepthUnroll = HWY_ARCH_WASM ? 1 : 4;
constexpr Index kOneRun[] = {0};

/// As many rows as there are vector registers for, and at most 8, since each also needs a pointer.
constexpr int tile_rows(int vectors) {
  const int rows = (kVectorRegisters - 1 - vectors) / vectors;
  return rows > 8 ? 8 : rows;
}

/// Finds where each row of a tile starts. A short tile repeats its last row, so that every load is valid.
template <int kRows>
HWY_INLINE void find_rows(const Rows& rows, Index first, Index count, const float* (&starts)[kRows]) {
  if (rows.row_offsets != nullptr) {
    WEFT_UNROLLED for (int r = 0; r < kRows; ++r) {
      starts[r] = rows.data + rows.row_offsets[first + (r < count ? r : count - 1)];
    }
  } else {
    starts[0] = rows.data + first * rows.stride;
    WEFT_UNROLLED for (int r = 1; r < kRows; ++r) starts[r] = starts[r - 1] + (r < count ? rows.stride : 0);
  }
}

template <bool kPairs>
HWY_INLINE Floats multiply_add(Floats a, Floats b, Floats sum) {
#if HWY_TARGET <= HWY_AVX3
  if constexpr (kPairs) {
    return Floats{_mm512_dpbf16_ps(sum.raw, reinterpret_cast<__m512bh>(a.raw), reinterpret_cast<__m512bh>(b.raw))};
  }
#endif
#if HWY_TARGET <= HWY_AVX2
  // Given the choice of which operand to overwrite, GCC shuffles and spills the sums of an unrolled loop.
  asm volatile("vfmadd231ps %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
  return sum;
#else
  return hn::MulAdd(a, b, sum);
#endif
}

/// Adds the outer product of element `k + ahead` of each row and one row of the panel.
template <bool kPairs, int kRows, int kVectors>
HWY_INLINE void add_outer_product(RegisterTile<kRows, kVectors>& tile, const float* const (&starts)[kRows], Index k,
                                  int ahead, const float* weights) {
  Floats columns[kVectors];
  WEFT_UNROLLED for (int v = 0; v < kVectors; ++v) columns[v] = load(weights + v * kLanes);
  WEFT_UNROLLED for (int r = 0; r < kRows; ++r) {
    const Floats value = splat((starts[r] + ahead)[k]);
    WEFT_UNROLLED for (int v = 0; v < kVectors; ++v) {
      tile.sums[r][v] = multiply_add<kPairs>(value, columns[v], tile.sums[r][v]);
    }
  }
}

/// Prefetches the next panel a little at a time, spread over all tiles, so that the arithmetic hides the wait for
/// memory.
template <int kRows, int kVectors>
class PanelPrefetcher {
 public:
  HWY_INLINE PanelPrefetcher(const Panel& panel, Index rows)
      : next_(reinterpret_cast<const char*>(panel.upcoming)),
        step_(HWY_MIN(kLines * kCacheLine,
                      (kBytes * kRows + static_cast<std::uint32_t>(rows) - 1) / static_cast<std::uint32_t>(rows))) {}

  /// Call once for each `kDepthUnroll` steps along the depth.
  HWY_INLINE void advance() {
    WEFT_UNROLLED for (int line = 0; line < kLines; ++line) __builtin_prefetch(next_ + line * kCacheLine, 0, 2);
    next_ += step_;
    keep_opaque(next_);
  }

  HWY_INLINE void advance_one_step() {
    __builtin_prefetch(next_, 0, 2);
    next_ += step_ / kDepthUnroll;
    keep_opaque(next_);
  }

 private:
  static constexpr std::uint32_t kBytes = kDepthUnroll * kVectors * kLanes * sizeof(float);
  /// The cache lines prefetched by one `advance`. Four tiles together then cover the whole panel.
  static constexpr int kLines = HWY_MAX(1, kBytes / (4 * kCacheLine));

  const char* next_;
  std::size_t step_;
};

/// `kDepthUnroll` steps, where the rows and the panel are both dense.
template <bool kPairs, int kRows, int kVectors>
HWY_INLINE void add_dense_steps(RegisterTile<kRows, kVectors>& tile, const float* const (&starts)[kRows], Index& k,
                                const float*& weights) {
  WEFT_UNROLLED for (int i = 0; i < kDepthUnroll; ++i) {
    add_outer_product<kPairs>(tile, starts, k, i, weights + i * kVectors * kLanes);
  }
  weights += kDepthUnroll * kVectors * kLanes;
  k += kDepthUnroll;
  keep_opaque(k);
}

/// Multiplies rows [first, last). Unless `kWhole`, the last tile may be short.
template <int kRows, int kVectors, bool kWhole, bool kPairs>
HWY_NOINLINE void multiply_tiles(const Rows& rows, Index first, Index last, const Panel& panel, const Target& target,
                                 bool accumulate) {
  constexpr bool kPrefetch = kWhole && kRows <= 6;
  const Index* const run_offsets = rows.run_offsets != nullptr ? rows.run_offsets : kOneRun;
  const Index step = rows.step;
  const Index run_length = rows.depth * step;
  const Index panel_stride = panel.stride;
  const Index dense_length =
      step == 1 && panel_stride == kVectors * kLanes ? rows.depth / kDepthUnroll * kDepthUnroll : 0;
  const Index last_lanes = panel.columns - (kVectors - 1) * kLanes;
  const bool prefetches_outputs = kWhole && rows.depth * rows.runs >= kDepthThatHidesFetches;
  PanelPrefetcher<kRows, kVectors> prefetcher(panel, last - first);

  for (Index row = first; row < last; row += kRows) {
    const TilePlace place{row, 0, kWhole || last - row > kRows ? kRows : last - row, last_lanes};
    const float* starts[kRows];
    find_rows(rows, row, place.rows, starts);
    RegisterTile<kRows, kVectors> tile;
    tile.start(target.bias, 0);
    if (prefetches_outputs) tile.prefetch_outputs(target, place);

    const float* weights = panel.data;
    const Index* run = run_offsets;
    const Index* const last_run = run + rows.runs;
    do {
      Index k = *run;
      const Index end = k + run_length;
      for (const Index dense_end = k + dense_length; k != dense_end;) {
        if constexpr (kPrefetch) prefetcher.advance();
        add_dense_steps<kPairs>(tile, starts, k, weights);
      }
      while (k != end) {
        if constexpr (kPrefetch) prefetcher.advance_one_step();
        add_outer_product<kPairs>(tile, starts, k, 0, weights);
        weights += panel_stride;
        k += step;
        keep_opaque(k);
      }
    } while (++run != last_run);

    if (accumulate) tile.add(target.data, target.stride, place);
    tile.finish(target, place);
  }
}

/// Whether `multiply_plain_tiles` can do this product, as it can for most 1x1 convolutions and Winograd products.
HWY_INLINE bool is_plain(const Rows& rows, const Panel& panel, const Target& target) {
  return rows.row_offsets == nullptr && rows.run_offsets == nullptr && rows.step == 1 &&
         rows.depth % kDepthUnroll == 0 && panel.stride == panel.columns && panel.columns % kLanes == 0 &&
         !target.add_after_activation && target.activation != FusedActivation::HardSwish;
}

/// Multiplies the first `count` rows without the branches of `multiply_tiles`, which are a quarter of the instructions
/// when the depth is small.
template <int kRows, int kVectors>
HWY_NOINLINE void multiply_plain_tiles(const Rows& rows, Index count, const Panel& panel, const Target& target,
                                       bool accumulate) {
  const Index stride = rows.stride;
  const Index depth = rows.depth;
  const float* const first_weights = panel.data;
  const float* next = rows.data + depth;
  const bool prefetches_outputs = depth >= kDepthThatHidesFetches;
  float* to = target.data;
  PanelPrefetcher<kRows, kVectors> prefetcher(panel, count);
  for (Index row = 0; row < count; row += kRows) {
    // `k` runs from `-depth` up to zero, relative to the rows' ends, so the loop needs no register for its bound.
    const float* ends[kRows];
    WEFT_UNROLLED for (int r = 0; r < kRows; ++r) {
      ends[r] = next;
      next += stride;
      keep_opaque(ends[r]);
    }
    RegisterTile<kRows, kVectors> tile;
    tile.start(target.bias, 0);
    if (prefetches_outputs) tile.prefetch_outputs(target, {row, 0, kRows, kLanes});
    const float* weights = first_weights;
    Index k = -depth;
    do {
      if constexpr (kRows <= 6) prefetcher.advance();
      add_dense_steps<false>(tile, ends, k, weights);
    } while (k != 0);
    if (accumulate) tile.add_rows(to, target.stride, {0, 0, kRows, kLanes}, kLanes);
    tile.scale(target, 0);
    if (target.addend != nullptr) tile.add_rows(target.addend, target.addend_stride, {row, 0, kRows, kLanes}, kLanes);
    tile.activate_piecewise_linear(target, 0);
    const Index to_stride = target.stride;
    WEFT_UNROLLED for (int r = 0; r < kRows; ++r) {
      WEFT_UNROLLED for (int v = 0; v < kVectors; ++v) store(tile.sums[r][v], to + v * kLanes);
      to += to_stride;
      keep_opaque(to);
    }
  }
}

template <int kVectors, bool kPairs>
void multiply_panel(const Rows& rows, const Panel& panel, const Target& target, bool accumulate) {
  if constexpr (kVectors > 1) {
    if (panel.columns <= (kVectors - 1) * kLanes)
      return multiply_panel<kVectors - 1, kPairs>(rows, panel, target, accumulate);
  }
  constexpr int kRows = tile_rows(kVectors);
  // Two multiply-add units with a latency of four cycles need eight independent sums to stay busy, so a smaller tile
  // would be no quicker.
  constexpr int kTailRows = kVectors == 1 ? 8 : (8 + kVectors - 1) / kVectors;
  Index whole = rows.count / kRows * kRows;
  // If the last whole tile and the remaining rows fit in two tail tiles, they are done as such, which wastes fewer
  // rows.
  if (whole > 0 && whole < rows.count && rows.count - whole + kRows <= 2 * kTailRows) whole -= kRows;
  if (whole > 0 && !kPairs && is_plain(rows, panel, target)) {
    multiply_plain_tiles<kRows, kVectors>(rows, whole, panel, target, accumulate);
  } else if (whole > 0) {
    multiply_tiles<kRows, kVectors, true, kPairs>(rows, 0, whole, panel, target, accumulate);
  }
  if (whole < rows.count)
    multiply_tiles<kTailRows, kVectors, false, kPairs>(rows, whole, rows.count, panel, target, accumulate);
}

template <int kRows, int kPanels>
HWY_NOINLINE Index multiply_panel_groups(const Rows& rows, const Panel& first, Index distance, Index count,
                                         const Target& target, bool accumulate) {
  const Index stride = first.stride;
  Index done = 0;
  for (; done + kPanels <= count; done += kPanels) {
    const TilePlace place{0, done * kPanelVectors * kLanes, kRows, kLanes};
    RegisterTile<kRows, kPanels * kPanelVectors> tile;
    tile.start(target.bias, place.column);
    const float* weights = first.data + done * distance;
    for (Index k = 0; k < rows.depth; ++k, weights += stride) {
      Floats values[kRows];
      WEFT_UNROLLED for (int r = 0; r < kRows; ++r) values[r] = splat(rows.data[r * rows.stride + k]);
      WEFT_UNROLLED for (int v = 0; v < kPanels * kPanelVectors; ++v) {
        const Floats column = load(weights + v / kPanelVectors * distance + v % kPanelVectors * kLanes);
        WEFT_UNROLLED for (int r = 0; r < kRows; ++r) {
          tile.sums[r][v] = multiply_add<false>(values[r], column, tile.sums[r][v]);
        }
      }
    }
    if (accumulate) tile.add(target.data, target.stride, place);
    tile.finish(target, place);
  }
  return done;
}

Index multiply_few_rows(const Rows& rows, const Panel& first, Index distance, Index count, const Target& target,
                        bool accumulate) {
  static_assert(kFewRows == 3);
  const auto multiply = rows.count == 1   ? multiply_panel_groups<1, 4>
                        : rows.count == 2 ? multiply_panel_groups<2, 2>
                                          : multiply_panel_groups<3, 2>;
  return multiply(rows, first, distance, count, target, accumulate);
}

template <int kRows, int kColumns>
HWY_INLINE void add_dot_products(RegisterTile<kRows, kColumns>& tile, const Floats (&values)[kRows],
                                 const float* weights) {
  WEFT_UNROLLED for (int c = 0; c < kColumns; ++c) {
    const Floats column = load(weights + c * kLanes);
    WEFT_UNROLLED for (int r = 0; r < kRows; ++r) tile.sums[r][c] = hn::MulAdd(values[r], column, tile.sums[r][c]);
  }
}

template <int kColumns>
void multiply_narrow(const Rows& rows, const Panel& panel, float* out, Index out_stride) {
  if constexpr (kColumns > 1) {
    if (panel.columns < kColumns) return multiply_narrow<kColumns - 1>(rows, panel, out, out_stride);
  }
  constexpr int kFit = (kVectorRegisters - 1) / (kColumns + 1);
  constexpr int kRows = kColumns == 1 || kFit > 8 ? 8 : kFit;
  const Index* const run_offsets = rows.run_offsets != nullptr ? rows.run_offsets : kOneRun;
  const Index whole = rows.depth / kLanes * kLanes;
  const Index tail = rows.depth - whole;

  for (Index row = 0; row < rows.count; row += kRows) {
    const Index count = rows.count - row < kRows ? rows.count - row : kRows;
    const float* starts[kRows];
    find_rows(rows, row, count, starts);
    RegisterTile<kRows, kColumns> tile;
    tile.start(nullptr, 0);
    const float* weights = panel.data;
    for (Index run = 0; run < rows.runs; ++run) {
      Index k = run_offsets[run];
      Floats values[kRows];
      for (const Index end = k + whole; k != end; weights += kColumns * kLanes) {
        WEFT_UNROLLED for (int r = 0; r < kRows; ++r) values[r] = load(starts[r] + k);
        add_dot_products(tile, values, weights);
        k += kLanes;
        keep_opaque(k);
      }
      if (tail == 0) continue;
      WEFT_UNROLLED for (int r = 0; r < kRows; ++r) values[r] = load_first(starts[r] + k, tail);
      add_dot_products(tile, values, weights);
      weights += kColumns * kLanes;
    }
    WEFT_UNROLLED for (int r = 0; r < kRows; ++r) {
      if (r >= count) break;
      WEFT_UNROLLED for (int c = 0; c < kColumns; ++c) out[(row + r) * out_stride + c] = sum_of_lanes(tile.sums[r][c]);
    }
  }
}

void copy_rows(const float* from, Index from_stride, float* to, Index to_stride, Index rows, Index columns) {
  const Index whole = columns / kLanes * kLanes;
  for (Index r = 0; r < rows; ++r, from += from_stride, to += to_stride) {
    for (Index c = 0; c < whole; c += kLanes) {
      __builtin_prefetch(from + kPackedRows * from_stride + c, 0, 2);
      store(load(from + c), to + c);
      keep_opaque(c);  // Rows are short, and a call of memcpy costs more than they do.
    }
    if (whole < columns) store(load_first(from + whole, columns - whole), to + whole);
  }
}

void move_rows(const float* from, Index from_stride, float* to, Index to_stride, Index rows, Index columns) {
  if (columns <= 4) {
    for (Index c = 0; c < columns; ++c) {
      for (Index r = 0; r < rows; ++r) to[r * to_stride + c] = from[r * from_stride + c];
    }
    return;
  }
  for (Index r = 0; r < rows; ++r, from += from_stride, to += to_stride) {
    for (Index c = 0; c < columns; c += kLanes) store_lanes(load(from + c), to + c, lanes_of(columns - c));
  }
}

/// Rounds to the nearest bf16, ties to even, and leaves it in the upper half of each lane.
HWY_INLINE auto upper_bf16(Floats values) {
  const hn::RebindToUnsigned<FloatTag> word;
  const auto bits = hn::BitCast(word, hn::IfThenElse(hn::Eq(values, values), values, splat(__builtin_nanf(""))));
  const auto odd = hn::And(hn::ShiftRight<16>(bits), hn::Set(word, 1));
  return hn::And(hn::Add(hn::Add(bits, odd), hn::Set(word, 0x7FFF)), hn::Set(word, 0xFFFF0000));
}

void pair_halves(const float* from, Index from_stride, float* to, Index rows, Index columns, Index half) {
  for (Index r = 0; r < rows; ++r, from += from_stride, to += half) {
    for (Index c = 0; c < half; c += kLanes) {
      const Floats second = half + c < columns ? load_up_to(from + half + c, columns - half - c) : hn::Zero(kFloat);
      const auto pairs = hn::Or(hn::ShiftRight<16>(upper_bf16(load(from + c))), upper_bf16(second));
      store_lanes(hn::BitCast(kFloat, pairs), to + c, lanes_of(half - c));
    }
  }
}

decltype(GemmKernels::multiply_pairs) pair_multiplier() {
#if HWY_TARGET <= HWY_AVX3
  if (platform::processor().avx512_bf16) return multiply_panel<kPanelVectors + 1, true>;
#endif
  return nullptr;
}

/// Fills each 128-bit block of a vector with four elements of one row: rows 0, 4, 8 and so on.
template <class Tag>
HWY_INLINE hn::Vec<Tag> load_quads(Tag tag, const float* from, Index stride) {
  constexpr Index kRows = hn::MaxLanes(Tag());
  if constexpr (kRows == 4) {
    return hn::LoadU(tag, from);
  } else {
    const hn::Half<Tag> half;
    return hn::Combine(tag, load_quads(half, from + kRows / 2 * stride, stride), load_quads(half, from, stride));
  }
}

/// Transposes as many rows as a vector has lanes. `columns` is a multiple of four.
template <class Tag>
HWY_INLINE void transpose_strip(Tag tag, const float* from, Index from_stride, float* to, Index to_stride,
                                Index columns) {
  for (Index c = 0; c < columns; c += 4, from += 4, to += 4 * to_stride) {
    const auto row0 = load_quads(tag, from, from_stride);
    const auto row1 = load_quads(tag, from + from_stride, from_stride);
    const auto row2 = load_quads(tag, from + 2 * from_stride, from_stride);
    const auto row3 = load_quads(tag, from + 3 * from_stride, from_stride);
    const auto even_low = hn::InterleaveLower(tag, row0, row2);
    const auto odd_low = hn::InterleaveLower(tag, row1, row3);
    const auto even_high = hn::InterleaveUpper(tag, row0, row2);
    const auto odd_high = hn::InterleaveUpper(tag, row1, row3);
    hn::StoreU(hn::InterleaveLower(tag, even_low, odd_low), tag, to);
    hn::StoreU(hn::InterleaveUpper(tag, even_low, odd_low), tag, to + to_stride);
    hn::StoreU(hn::InterleaveLower(tag, even_high, odd_high), tag, to + 2 * to_stride);
    hn::StoreU(hn::InterleaveUpper(tag, even_high, odd_high), tag, to + 3 * to_stride);
  }
}

void transpose(const float* from, Index from_stride, float* to, Index to_stride, Index rows, Index columns) {
  // Rows that lie a power of two apart map to the same set of the L1 cache, and more than eight would evict each other.
  constexpr Index kTall = kLanes < 8 ? kLanes : 8;
  const Index whole_rows = rows / 4 * 4;
  const Index whole_columns = columns / 4 * 4;
  Index row = 0;
  for (; row + kTall <= rows; row += kTall) {
    transpose_strip(hn::FixedTag<float, kTall>(), from + row * from_stride, from_stride, to + row, to_stride,
                    whole_columns);
  }
  if (row < whole_rows)
    transpose_strip(hn::FixedTag<float, 4>(), from + row * from_stride, from_stride, to + row, to_stride,
                    whole_columns);
  for (Index r = 0; r < rows; ++r) {
    for (Index c = r < whole_rows ? whole_columns : 0; c < columns; ++c)
      to[c * to_stride + r] = from[r * from_stride + c];
  }
}

HWY_INLINE Int32s magnitude_bits(Floats values) { return hn::BitCast(kInt, hn::Abs(values)); }

HWY_INLINE Int32s raise_to_row(Int32s largest, const float* row, Index columns) {
  Index c = 0;
  for (; c + 4 * kLanes <= columns; c += 4 * kLanes) {
    const Int32s first = hn::Max(magnitude_bits(load(row + c)), magnitude_bits(load(row + c + kLanes)));
    const Int32s second =
        hn::Max(magnitude_bits(load(row + c + 2 * kLanes)), magnitude_bits(load(row + c + 3 * kLanes)));
    largest = hn::Max(largest, hn::Max(first, second));
  }
  for (; c < columns; c += kLanes) largest = hn::Max(largest, magnitude_bits(load_up_to(row + c, columns - c)));
  return largest;
}

std::int32_t largest_magnitude(const float* from, Index stride, Index rows, Index columns) {
  if (stride == columns) {
    columns *= rows;
    rows = 1;
  }
  Int32s largest = hn::Zero(kInt);
  for (Index r = 0; r < rows; ++r) largest = raise_to_row(largest, from + r * stride, columns);
  return hn::GetLane(hn::MaxOfLanes(kInt, largest));
}

void row_magnitudes(const float* from, Index stride, Index rows, Index columns, std::int32_t* out) {
  for (Index r = 0; r < rows; ++r) {
    out[r] = hn::GetLane(hn::MaxOfLanes(kInt, raise_to_row(hn::Zero(kInt), from + r * stride, columns)));
  }
}

}  // namespace

WEFT_SIMD_TABLE(GemmKernels) {
  return {.lanes = kLanes,
          .panel_vectors = kPanelVectors,
          .multiply = multiply_panel<kPanelVectors + 1, false>,
          .multiply_few_rows = multiply_few_rows,
          .multiply_pairs = pair_multiplier(),
          .pair_halves = pair_halves,
          .multiply_narrow = multiply_narrow<kNarrowColumns>,
          .copy_rows = copy_rows,
          .move_rows = move_rows,
          .largest_magnitude = largest_magnitude,
          .row_magnitudes = row_magnitudes,
          .transpose = transpose};
}

}  // namespace weft::cpu
