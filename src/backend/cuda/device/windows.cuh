// What products and depthwise convolutions need to read around the edges of an image.

/// An element's offset in an array. If it is not `inside`, the element is padding and must not be loaded.
struct PredicatedOffset {
  isize offset;
  bool inside;
};

template <int W>
INLINE Pack<float, W> load_or(const float* from, bool inside, float padding) {
  return inside ? load<W>(from) : splat<W>(padding);
}

/// One channel for each group, and ROWS by TAPS taps. A thread makes W channels of STRIP outputs along x, which share
/// most of their loads. `source` and `is_inside` are those of a window that spans a strip.
template <int ROWS, int TAPS, int STRIDE, int STRIP, int W, class Source, class IsInside, class Finish>
INLINE void depthwise(usize i, usize channels, usize columns, const float* x, const float* filter, Source source,
                      IsInside is_inside, Finish finish) {
  constexpr int kSpan = (STRIP - 1) * STRIDE + TAPS;
  const usize strips = (columns + STRIP - 1) / STRIP;
  const usize c = i % channels, strip = i / channels, column = strip % strips * STRIP;
  x += isize(source(strip, 0) * channels + c);
  Pack<float, W> sums[STRIP] = {};
  constexpr int kUnrolled = ROWS <= 5 ? ROWS : 1;
#pragma unroll kUnrolled
  for (int row = 0; row < ROWS; ++row) {
    Pack<float, W> seen[kSpan];
    UNROLL for (int t = 0; t < kSpan; ++t) {
      const int tap = row * kSpan + t;
      seen[t] = load_or<W>(x + (source(0, tap) - source(0, 0)) * channels, is_inside(strip, tap), 0);
    }
    UNROLL for (int tap = 0; tap < TAPS; ++tap) {
      const Pack<float, W> weight = load<W>(filter + (row * TAPS + tap) * channels + c);
      UNROLL for (int s = 0; s < STRIP; ++s) {
        UNROLL for (int e = 0; e < W; ++e) sums[s][e] = fmaf(seen[s * STRIDE + tap][e], weight[e], sums[s][e]);
      }
    }
  }
  UNROLL for (int s = 0; s < STRIP; ++s) {
    if (columns % STRIP == 0 || column + s < columns)
      finish((strip / strips * columns + column + s) * channels + c, sums[s]);
  }
}
