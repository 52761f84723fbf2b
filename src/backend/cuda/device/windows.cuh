// Convolutions that are no matrix products, pooling and resizing. A thread makes W neighbouring channels.

struct Point {
  int n, z, y, x;
};
/// A place in an array, or in the padding around it.
struct Spot {
  int offset;
  bool inside;
};

template <int SIZE_, int OUT_, int TAPS_, int STRIDE_, int DILATION_, int PAD_>
struct Axis {
  static constexpr int SIZE = SIZE_, OUT = OUT_, TAPS = TAPS_, STRIDE = STRIDE_, DILATION = DILATION_, PAD = PAD_;
  static constexpr bool kNeverPads = PAD <= 0 && (OUT - 1) * STRIDE + (TAPS - 1) * DILATION - PAD < SIZE;

  static INLINE bool reads_inside(int out, int tap) {
    return kNeverPads || u32(out * STRIDE - PAD + tap * DILATION) < SIZE;
  }
  /// The output whose tap reads `in`.
  static INLINE Spot reader(int in, int tap) {
    const u32 scaled = in + PAD - tap * DILATION;
    return {int(scaled / STRIDE), scaled < OUT * STRIDE && scaled % STRIDE == 0};
  }
  static INLINE int taps_inside(int out) {
    int count = 0;
    for (int tap = 0; tap < TAPS; ++tap) count += reads_inside(out, tap);
    return count;
  }
};

/// Offsets count pixels.
template <class Z_, class Y_, class X_>
struct Windows {
  using Z = Z_;
  using Y = Y_;
  using X = X_;
  static constexpr int kTaps = Z::TAPS * Y::TAPS * X::TAPS;
  static constexpr int kPixels = Z::SIZE * Y::SIZE * X::SIZE;

  template <u32 D, u32 H, u32 W>
  static INLINE Point point(u32 i) {
    return {int(i / (D * H * W)), int(i / (H * W) % D), int(i / W % H), int(i % W)};
  }
  static INLINE Point input(u32 pixel) { return point<Z::SIZE, Y::SIZE, X::SIZE>(pixel); }
  static INLINE Point output(u32 pixel) { return point<Z::OUT, Y::OUT, X::OUT>(pixel); }
  static INLINE Point tap(u32 index) { return point<Z::TAPS, Y::TAPS, X::TAPS>(index); }

  /// The input that a tap of an output reads. It is a sum of two parts, so that each can be hoisted from the other's
  /// loop.
  static INLINE Spot source(Point o, Point t) {
    const int corner = ((o.n * Z::SIZE + o.z * Z::STRIDE - Z::PAD) * Y::SIZE + o.y * Y::STRIDE - Y::PAD) * X::SIZE +
                       o.x * X::STRIDE - X::PAD;
    const int step = (t.z * Z::DILATION * Y::SIZE + t.y * Y::DILATION) * X::SIZE + t.x * X::DILATION;
    return {corner + step, bool(Z::reads_inside(o.z, t.z) & Y::reads_inside(o.y, t.y) & X::reads_inside(o.x, t.x))};
  }
  /// The output whose tap reads an input.
  static INLINE Spot reader(Point in, Point t) {
    const Spot z = Z::reader(in.z, t.z), y = Y::reader(in.y, t.y), x = X::reader(in.x, t.x);
    return {((in.n * Z::OUT + z.offset) * Y::OUT + y.offset) * X::OUT + x.offset, bool(z.inside & y.inside & x.inside)};
  }
  static INLINE int taps_inside(Point o) { return Z::taps_inside(o.z) * Y::taps_inside(o.y) * X::taps_inside(o.x); }

  template <class F>
  static INLINE void for_each_tap(F visit) {
    constexpr int kUnrolled = kTaps <= 27 ? kTaps : 1;
#pragma unroll kUnrolled
    for (int t = 0; t < kTaps; ++t) visit(t, tap(t));
  }
};

template <int W>
INLINE Pack<float, W> load_or(const float* from, bool inside, float padding) {
  return inside ? load<W>(from) : splat<W>(padding);
}
template <int W, int V>
INLINE void multiply_add(Pack<float, W>& sum, Pack<float, V> a, Pack<float, W> b) {
  UNROLL for (int e = 0; e < W; ++e) sum[e] = fmaf(a[e], b[e], sum[e]);
}

/// One channel for each group. A thread makes STRIP outputs along x, which share most of their loads.
template <class G, u32 C, int STRIP, int W, class Finish>
INLINE void depthwise(u32 i, const float* x, const float* filter, Finish finish) {
  using X = typename G::X;
  constexpr u32 kStrips = (X::OUT + STRIP - 1) / STRIP;
  constexpr int kSpan = (STRIP - 1) * X::STRIDE + X::TAPS;
  static_assert(STRIP == 1 || X::DILATION == 1);
  const u32 c = i % C;
  const u32 first = i / C / kStrips * X::OUT + i / C % kStrips * STRIP;
  const Point o = G::output(first);
  Pack<float, W> sums[STRIP] = {};
  constexpr int kRows = G::kTaps / X::TAPS;
  constexpr int kUnrolled = kRows <= 5 ? kRows : 1;
#pragma unroll kUnrolled
  for (int row = 0; row < kRows; ++row) {
    Point t = G::tap(row * X::TAPS);
    Pack<float, W> seen[kSpan];
    UNROLL for (t.x = 0; t.x < kSpan; ++t.x) {
      const Spot from = G::source(o, t);
      const bool in_row = X::OUT % STRIP == 0 || o.x * X::STRIDE - X::PAD + t.x < X::SIZE;
      seen[t.x] = load_or<W>(x + from.offset * int(C) + c, from.inside && in_row, 0);
    }
    UNROLL for (int tap = 0; tap < X::TAPS; ++tap) {
      const Pack<float, W> weight = load<W>(filter + (row * X::TAPS + tap) * C + c);
      UNROLL for (int s = 0; s < STRIP; ++s) multiply_add(sums[s], seen[s * X::STRIDE + tap], weight);
    }
  }
  UNROLL for (int s = 0; s < STRIP; ++s) {
    if (o.x + s < X::OUT) finish((first + s) * C + c, sums[s]);
  }
}

/// For groups of IN inputs and OUT outputs that are too small to fill a tile of a product.
template <class G, u32 GROUPS, u32 IN, u32 OUT>
INLINE Pack<float, 1> grouped(u32 i, const float* x, const float* filter) {
  constexpr u32 O = GROUPS * OUT;
  const Point o = G::output(i / O);
  float sum = 0;
  G::for_each_tap([&](int t, Point tap) {
    const Spot from = G::source(o, tap);
    for (u32 c = 0; from.inside && c < IN; ++c) {
      sum = fmaf(x[(from.offset * GROUPS + i % O / OUT) * IN + c], filter[(t * IN + c) * O + i % O], sum);
    }
  });
  return {sum};
}

/// W is 1 unless IN and OUT are.
template <class G, u32 GROUPS, u32 IN, u32 OUT, int W>
INLINE Pack<float, W> grouped_input_gradient(u32 i, const float* dy, const float* filter) {
  constexpr u32 O = GROUPS * OUT;
  const Point in = G::input(i / (GROUPS * IN));
  const u32 first = i / IN % GROUPS * OUT;
  Pack<float, W> sum = {};
  G::for_each_tap([&](int t, Point tap) {
    const Spot to = G::reader(in, tap);
    for (u32 o = first; to.inside && o < first + OUT; ++o) {
      multiply_add(sum, load<W>(dy + to.offset * O + o), load<W>(filter + (t * IN + i % IN) * O + o));
    }
  });
  return sum;
}

/// What output `pixel` adds to element i of the filter's gradient.
template <class G, u32 GROUPS, u32 IN, u32 OUT, int W>
INLINE Pack<float, W> grouped_filter_term(u32 i, u32 pixel, const float* x, const float* dy) {
  constexpr u32 O = GROUPS * OUT;
  const Spot from = G::source(G::output(pixel), G::tap(i / (IN * O)));
  Pack<float, W> term = {};
  if (from.inside) {
    multiply_add(term, load<W>(x + (from.offset * GROUPS + i % O / OUT) * IN + i / O % IN),
                 load<W>(dy + pixel * O + i % O));
  }
  return term;
}

template <class G, int C, int W>
INLINE Pack<float, W> max_pool(u32 i, const float* x) {
  const Point o = G::output(i / C);
  Pack<float, W> best = splat<W>(-INFINITE);
  G::for_each_tap([&](int, Point tap) {
    const Spot from = G::source(o, tap);
    const Pack<float, W> value = load_or<W>(x + from.offset * C + i % C, from.inside, -INFINITE);
    UNROLL for (int e = 0; e < W; ++e) best[e] = fmaxf(best[e], value[e]);
  });
  return best;
}

template <class G, int C, int W>
INLINE Pack<float, W> average_pool(u32 i, const float* x) {
  const Point o = G::output(i / C);
  Pack<float, W> sum = {};
  G::for_each_tap([&](int, Point tap) {
    const Spot from = G::source(o, tap);
    const Pack<float, W> value = load_or<W>(x + from.offset * C + i % C, from.inside, 0);
    UNROLL for (int e = 0; e < W; ++e) sum[e] += value[e];
  });
  const float share = __frcp_rn(max(G::taps_inside(o), 1));
  return each<W>([&](int e) { return sum[e] * share; });
}

/// The input pixel of the first maximum, counted over the whole batch, or -1.
template <class G, int C, int W>
INLINE Pack<int, W> best_pixel(u32 i, const float* x) {
  const Point o = G::output(i / C);
  Pack<float, W> best = splat<W>(-INFINITE);
  Pack<int, W> where = splat<W>(-1);
  G::for_each_tap([&](int, Point tap) {
    const Spot from = G::source(o, tap);
    if (!from.inside) return;
    const Pack<float, W> value = load<W>(x + from.offset * C + i % C);
    UNROLL for (int e = 0; e < W; ++e) {
      if (where[e] < 0 || value[e] > best[e]) where[e] = from.offset;
      best[e] = fmaxf(best[e], value[e]);
    }
  });
  return where;
}

template <class G, int C, int W>
INLINE Pack<int, W> arg_max_pool(u32 i, const float* x) {
  const Pack<int, W> where = best_pixel<G, C, W>(i, x);
  return each<W>([&](int e) { return where[e] < 0 ? -1 : where[e] % G::kPixels; });
}

/// Each input gathers from the windows that hold it.
template <class G, int C, int W, bool MAX>
INLINE Pack<float, W> pool_gradient(u32 i, const float* dy, const float* x) {
  const Point in = G::input(i / C);
  Pack<float, W> sum = {};
  // The taps that reach an input are a stride apart, unless they are dilated.
  const auto along = [](auto axis, int position, auto visit) {
    using A = decltype(axis);
    constexpr int kStep = A::DILATION == 1 ? A::STRIDE : 1;
#pragma unroll 1
    for (int t = u32(position + A::PAD) % kStep; t < A::TAPS; t += kStep) visit(t);
  };
  along(typename G::Z{}, in.z, [&](int z) {
    along(typename G::Y{}, in.y, [&](int y) {
      along(typename G::X{}, in.x, [&](int t) {
        const Spot to = G::reader(in, {0, z, y, t});
        if (!to.inside) return;
        const Pack<float, W> part = load<W>(dy + to.offset * C + i % C);
        if constexpr (MAX) {
          const Pack<int, W> where = best_pixel<G, C, W>(to.offset * C + i % C, x);
          UNROLL for (int e = 0; e < W; ++e) sum[e] += where[e] == i / C ? part[e] : 0;
        } else {
          multiply_add(sum, splat<1>(__frcp_rn(G::taps_inside(G::output(to.offset)))), part);
        }
      });
    });
  });
  return sum;
}

/// A row of the table that the host makes for one axis. For an input, `low` and `high` bound the outputs that read it.
struct ResizeTap {
  int low, high;
  float weight;
};

template <u32 H, u32 X, u32 OUT_H, u32 OUT_X, u32 C, int W, bool NEAREST, class T>
INLINE Pack<T, W> resized(u32 i, const T* x, const int* table) {
  const ResizeTap* taps = reinterpret_cast<const ResizeTap*>(table);
  const ResizeTap row = taps[i / (OUT_X * C) % OUT_H], column = taps[OUT_H + i / C % OUT_X];
  const auto at = [&](int y, int t) { return load<W>(x + ((i / (OUT_H * OUT_X * C) * H + y) * X + t) * C + i % C); };
  if constexpr (NEAREST) {
    return at(row.low, column.low);
  } else {
    const auto between = [](Pack<T, W> a, Pack<T, W> b, float weight) {
      return each<W>(
          [&](int e) { return weight == 0 || a[e] == b[e] ? a[e] : T(a[e] * (1 - weight) + b[e] * weight); });
    };
    return between(between(at(row.low, column.low), at(row.low, column.high), column.weight),
                   between(at(row.high, column.low), at(row.high, column.high), column.weight), row.weight);
  }
}

template <u32 H, u32 X, u32 OUT_H, u32 OUT_X, u32 C, int W>
INLINE Pack<float, W> resize_gradient(u32 i, const float* dy, const int* table) {
  const ResizeTap* taps = reinterpret_cast<const ResizeTap*>(table);
  const int y = i / (X * C) % H, t = i / C % X;
  const ResizeTap rows = taps[OUT_H + OUT_X + y], columns = taps[OUT_H + OUT_X + H + t];
  const auto share = [](ResizeTap tap, int in) {
    return (tap.low == in ? 1 - tap.weight : 0) + (tap.high == in ? tap.weight : 0);
  };
  Pack<float, W> sum = {};
  for (int row = rows.low; row < rows.high; ++row) {
    for (int column = columns.low; column < columns.high; ++column) {
      const float weight = share(taps[row], y) * share(taps[OUT_H + column], t);
      if (weight == 0) continue;
      multiply_add(sum, splat<1>(weight), load<W>(dy + ((i / (H * X * C) * OUT_H + row) * OUT_X + column) * C + i % C));
    }
  }
  return sum;
}
