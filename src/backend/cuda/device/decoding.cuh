// Products and attention for a few rows. Each weight, key and value is read once, and all sums are in float32.

template <class T>
INLINE Pack<T, 1> packed(T value) {
  return {{value}};
}
template <class T, int N>
INLINE Pack<T, N> packed(Pack<T, N> pack) {
  return pack;
}

/// W codes from code `index` on, a multiple of W. Of several in a byte, the first is the lowest.
template <int BITS, int W, class T>
INLINE Pack<float, W> load_codes(const T* codes, usize index) {
  constexpr int kInOne = BITS < 8 ? 8 / BITS : 1;
  const auto stored = load<(W + kInOne - 1) / kInOne>(codes + index / kInOne);
  return each<W>([&](int e) {
    if constexpr (kInOne == 1) {
      return float(stored[e]);
    } else {
      return float(stored[e / kInOne] >> (W < kInOne ? index + e : e) % kInOne * BITS & (1 << BITS) - 1);
    }
  });
}

/// Sums over the lanes of a warp that are a multiple of STEP apart.
template <int STEP>
INLINE float sum_in_warp(float value) {
  UNROLL for (int reach = 16; reach >= STEP; reach /= 2) value += __shfl_xor_sync(~0u, value, reach);
  return value;
}

/// `weights(k, n)` gives W neighbouring columns. A block takes SIDE such runs, and its threads share their depth.
template <int ROWS, int W, int SIDE, int THREADS, class X, class Weights, class Finish>
INLINE void multiply_by_columns(usize m, usize n, usize depth, X x, Weights weights, Finish finish) {
  constexpr int kColumns = SIDE * W;
  const usize first = usize(blockIdx.x) * kColumns;
  const u32 own = threadIdx.x % SIDE * W;
  const usize column = min(first + own, n - W);
  float sums[ROWS][W] = {};
#pragma unroll 8
  for (usize k = threadIdx.x / SIDE; k < depth; k += THREADS / SIDE) {
    const Pack<float, W> weight = weights(k, column);
    UNROLL for (int row = 0; row < ROWS; ++row) {
      UNROLL for (int e = 0; e < W; ++e) sums[row][e] = fmaf(x(row, k), weight[e], sums[row][e]);
    }
  }
  __shared__ float of_warp[THREADS / 32][ROWS * kColumns];
  UNROLL for (int row = 0; row < ROWS; ++row) {
    UNROLL for (int e = 0; e < W; ++e) {
      const float sum = sum_in_warp<SIDE>(sums[row][e]);
      if (threadIdx.x % 32 < SIDE) of_warp[threadIdx.x / 32][row * kColumns + own + e] = sum;
    }
  }
  __syncthreads();
  static_assert(ROWS * kColumns <= THREADS);
  const u32 row = threadIdx.x / kColumns;
  if (row >= m || first + threadIdx.x % kColumns >= n) return;
  float total = 0;
  UNROLL for (int warp = 0; warp < THREADS / 32; ++warp) total += of_warp[warp][threadIdx.x];
  finish(row * n + first + threadIdx.x % kColumns, packed(total));
}

/// `weights(n, k)` gives W neighbours along the depth. A warp takes one column of the result.
template <int ROWS, int W, int THREADS, class X, class Weights, class Finish>
INLINE void multiply_by_rows(usize m, usize n, usize depth, X x, Weights weights, Finish finish) {
  const usize column = usize(blockIdx.x) * (THREADS / 32) + threadIdx.x / 32;
  if (column >= n) return;
  float sums[ROWS] = {};
#pragma unroll 4
  for (usize k = threadIdx.x % 32 * W; k < depth; k += 32 * W) {
    const Pack<float, W> weight = weights(column, k);
    UNROLL for (int row = 0; row < ROWS; ++row) {
      UNROLL for (int e = 0; e < W; ++e) sums[row] = fmaf(x(row, k + e), weight[e], sums[row]);
    }
  }
  UNROLL for (int row = 0; row < ROWS; ++row) {
    const float total = sum_in_warp<1>(sums[row]);
    if (threadIdx.x % 32 == 0 && row < m) finish(row * n + column, packed(total));
  }
}

/// LANES threads, a warp or the whole block, take one query. Each PER_KEY of them go through some of the keys, and
/// rescale their sums when a larger score turns up. The operands are functions of (key, column).
template <int LANES, int PER_KEY, int PACKS, int W, u32 DEPTH, u32 FEATURES, bool ZEROES_NAN, class Query, class Key,
          class Value, class Score, class Finish>
INLINE void attend(u32 keys, Query query, Key key, Value value, Score score_of, Finish finish) {
  const u32 lane = threadIdx.x % LANES;
  const auto column_of = [&](int pack) { return (pack * PER_KEY + lane % PER_KEY) * W; };
  const auto add = [](float a, float b) { return a + b; };
  // Keys that are all hidden so far have no weight, and must not make a NaN.
  const auto base_of = [](float peak) { return peak == -INFINITE ? 0.0f : peak; };
  Pack<float, W> asked[PACKS] = {}, sums[PACKS] = {};
  UNROLL for (int j = 0; j < PACKS; ++j) {
    if (column_of(j) < DEPTH) asked[j] = query(0, column_of(j));
  }
  float peak = -INFINITE, total = 0;
#pragma unroll 4
  for (u32 first = 0; first < keys; first += LANES / PER_KEY) {
    const u32 wanted = first + lane / PER_KEY, at = min(wanted, keys - 1);
    Pack<float, W> values[PACKS] = {};
    float product = 0;
    UNROLL for (int j = 0; j < PACKS; ++j) {
      if (column_of(j) < FEATURES) values[j] = value(at, column_of(j));
      if (column_of(j) >= DEPTH) continue;
      const Pack<float, W> part = key(at, column_of(j));
      UNROLL for (int e = 0; e < W; ++e) product = fmaf(asked[j][e], part[e], product);
    }
    UNROLL for (int reach = PER_KEY / 2; reach > 0; reach /= 2) product += __shfl_xor_sync(~0u, product, reach);
    const float score = score_of(at, product);
    if (wanted >= keys) continue;
    const float higher = fmaxf(peak, score);
    const float weight = expf(score - base_of(higher)), kept = expf(peak - base_of(higher));
    peak = higher;
    total = fmaf(total, kept, weight);
    UNROLL for (int j = 0; j < PACKS; ++j) {
      UNROLL for (int e = 0; e < W; ++e) sums[j][e] = fmaf(sums[j][e], kept, weight * values[j][e]);
    }
  }
  const float kept = expf(peak - base_of(across_lanes<LANES>(peak, [](float a, float b) { return fmaxf(a, b); })));
  total = across_lanes<LANES>(lane % PER_KEY == 0 ? total * kept : 0.0f, add);
  UNROLL for (int j = 0; j < PACKS; ++j) {
    Pack<float, W> sum = each<W>([&](int e) { return sum_in_warp<PER_KEY>(sums[j][e] * kept); });
    if constexpr (LANES > 32) {
      __shared__ Pack<float, W> of_warp[LANES / 32][PER_KEY];
      __syncthreads();
      if (lane % 32 < PER_KEY) of_warp[lane / 32][lane % 32] = sum;
      __syncthreads();
      for (int warp = 1; warp < LANES / 32 && lane < PER_KEY; ++warp) {
        UNROLL for (int e = 0; e < W; ++e) sum[e] += of_warp[warp][lane][e];
      }
    }
    const auto result = [&](int e) {
      if (!ZEROES_NAN || total > 0) return sum[e] / total;
      // All weights are zero, but zero times a value that is not finite is still NaN.
      float zero = 0;
      for (u32 at = 0; at < keys; ++at) zero += 0.0f * value(at, column_of(j))[e];
      return zero;
    };
    if (lane < PER_KEY && column_of(j) < FEATURES) finish(column_of(j), each<W>(result));
  }
}
