#include "backend/cpu/convolution/depthwise_microkernels.h"
#include "backend/cpu/gemm/register_tile.h"

namespace weft::cpu {
namespace {

/// Output pixels that are summed at once: enough to hide the latency of a multiply-add.
constexpr int kPixels = 8;
using PixelTile = RegisterTile<kPixels, 1>;

/// Adds one filter row. Each input column is loaded once, for all the outputs that use it. At an edge, bit j of
/// `inside` says whether column j exists.
template <int kTaps, int kStride, bool kEdge>
HWY_INLINE void add_filter_row(PixelTile& tile, const float* input, Index input_stride, const float* weights,
                               Index weight_stride, std::uint32_t inside) {
  Floats taps[kTaps];
  WEFT_UNROLLED for (int t = 0; t < kTaps; ++t) taps[t] = load(weights + t * weight_stride);
  WEFT_UNROLLED for (int j = 0; j < (kPixels - 1) * kStride + kTaps; ++j) {
    if (!kEdge || HWY_LIKELY(inside & (1U << j))) {
      const Floats values = load_once(input);
      WEFT_UNROLLED for (int t = 0; t < kTaps; ++t) {
        const int pixel = (j - t) / kStride;
        if (j >= t && (j - t) % kStride == 0 && pixel < kPixels) {
          tile.sums[pixel][0] = hn::MulAdd(values, taps[t], tile.sums[pixel][0]);
        }
      }
    }
    input += input_stride;
    keep_opaque(input);
  }
}

template <int kTaps, int kStride, bool kEdge>
HWY_INLINE void convolve_pixels(const DepthwiseRow& row, const Target& target, Index x, std::uint32_t inside) {
  const Index input_stride = row.input_stride;
  const Index weight_stride = row.weight_stride;
  const Index start = (x * kStride - row.pad) * input_stride;
  const Index pixels = !kEdge || row.output_width - x > kPixels ? kPixels : row.output_width - x;
  const FilterRow* const last_row = row.rows + row.row_count;
  for (Index c = 0; c < row.channels; c += kLanes) {
    PixelTile tile;
    tile.start(target.bias, c);
    for (const FilterRow* filter = row.rows; filter != last_row; ++filter) {
      if constexpr (kEdge) keep_opaque(inside);
      add_filter_row<kTaps, kStride, kEdge>(tile, filter->input + start + c, input_stride, filter->weights + c,
                                            weight_stride, inside);
    }
    tile.finish(target, {x, c, pixels, lanes_of(row.channels - c)});
  }
}

template <int kTaps, int kStride>
HWY_NOINLINE void convolve_dense_row(const DepthwiseRow& row, const Target& target) {
  constexpr Index kSpan = (kPixels - 1) * kStride + kTaps;
  const auto bits_below = [](Index count) { return (1U << (count < 0 ? 0 : count > kSpan ? kSpan : count)) - 1; };
  for (Index x = 0; x < row.output_width; x += kPixels) {
    const Index first = x * kStride - row.pad;
    if (first >= 0 && first + kSpan <= row.input_width && x + kPixels <= row.output_width) {
      convolve_pixels<kTaps, kStride, false>(row, target, x, 0);
    } else {
      convolve_pixels<kTaps, kStride, true>(row, target, x, bits_below(row.input_width - first) & ~bits_below(-first));
    }
  }
}

HWY_NOINLINE void convolve_any_row(const DepthwiseRow& row, const Target& target) {
  for (Index x = 0; x < row.output_width; x += kPixels) {
    const Index pixels = row.output_width - x > kPixels ? kPixels : row.output_width - x;
    for (Index c = 0; c < row.channels; c += kLanes) {
      PixelTile tile;
      tile.start(target.bias, c);
      for (Index t = 0; t < row.taps; ++t) {
        const Index first = x * row.stride + t * row.dilation - row.pad;
        std::uint32_t inside = (1U << kPixels) - 1;
        if (first < 0 || first + (kPixels - 1) * row.stride >= row.input_width) {
          for (int j = 0; j < kPixels; ++j) {
            const Index column = first + j * row.stride;
            if (column < 0 || column >= row.input_width) inside &= ~(1U << j);
          }
        }
        for (Index r = 0; r < row.row_count; ++r) {
          add_filter_row<1, 1, true>(tile, row.rows[r].input + first * row.input_stride + c,
                                     row.stride * row.input_stride, row.rows[r].weights + t * row.weight_stride + c, 0,
                                     inside);
        }
      }
      tile.finish(target, {x, c, pixels, lanes_of(row.channels - c)});
    }
  }
}

void convolve_row(const DepthwiseRow& row, const Target& target) {
  if (row.dilation == 1) {
    if (row.taps == 3 && row.stride == 1) return convolve_dense_row<3, 1>(row, target);
    if (row.taps == 3 && row.stride == 2) return convolve_dense_row<3, 2>(row, target);
    if (row.taps == 5 && row.stride == 1) return convolve_dense_row<5, 1>(row, target);
    if (row.taps == 5 && row.stride == 2) return convolve_dense_row<5, 2>(row, target);
  }
  convolve_any_row(row, target);
}

void add_rows(StridedRows from, const float* weights, float* to, Index to_stride, Index rows, Index columns) {
  const Index whole = columns / kLanes * kLanes;
  for (Index r = 0; r < rows && whole > 0; ++r) {
    const float* in = from.data + r * from.stride;
    float* out = to + r * to_stride;
    for (Index c = 0; c < whole; c += kLanes) {
      store(hn::MulAdd(load(in + c), weights != nullptr ? load(weights + c) : splat(1), load(out + c)), out + c);
    }
  }
  for (Index c = whole; c < columns; ++c) {
    const float weight = weights != nullptr ? weights[c] : 1;
    for (Index r = 0; r < rows; ++r) to[r * to_stride + c] += from.data[r * from.stride + c] * weight;
  }
}

void add_products(StridedRows a, StridedRows b, float* to, Index rows, Index columns) {
  constexpr int kChains = 4;
  for (Index c = 0; c < columns; c += kLanes) {
    const auto product_plus = [&](Index r, Floats sum) {
      return hn::MulAdd(load(a.data + r * a.stride + c), load(b.data + r * b.stride + c), sum);
    };
    RegisterTile<kChains, 1> tile;
    tile.start(nullptr, 0);
    Index r = 0;
    for (; r + kChains <= rows; r += kChains) {
      WEFT_UNROLLED for (int i = 0; i < kChains; ++i) tile.sums[i][0] = product_plus(r + i, tile.sums[i][0]);
    }
    Floats sum = hn::Add(hn::Add(tile.sums[0][0], tile.sums[1][0]), hn::Add(tile.sums[2][0], tile.sums[3][0]));
    for (; r < rows; ++r) sum = product_plus(r, sum);
    const Index lanes = lanes_of(columns - c);
    store_lanes(hn::Add(sum, load_lanes(to + c, lanes)), to + c, lanes);
  }
}

}  // namespace

WEFT_SIMD_TABLE(DepthwiseKernels) {
  return {.convolve_row = convolve_row, .add_rows = add_rows, .add_products = add_products};
}

}  // namespace weft::cpu
