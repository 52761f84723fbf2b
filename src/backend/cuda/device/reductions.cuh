// Reductions and scans. The order of every sum is fixed, so results repeat exactly.

/// Combines the values of each LANES neighbouring threads, and gives all of them the result. Past a warp, LANES is the
/// whole block.
template <int LANES, class T, class Combine>
INLINE T across_lanes(T value, Combine combine) {
  constexpr int kInWarp = LANES < 32 ? LANES : 32;
  const u32 members = LANES < 32 ? ((1u << LANES % 32) - 1) << (threadIdx.x % 32 / kInWarp * kInWarp) : ~0u;
  UNROLL for (int reach = kInWarp / 2; reach > 0; reach /= 2) {
    value = combine(value, T(__shfl_xor_sync(members, value, reach)));
  }
  if constexpr (LANES > 32) {
    __shared__ T of_warp[LANES / 32];
    __syncthreads();
    if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = value;
    __syncthreads();
    value = of_warp[0];
    UNROLL for (int warp = 1; warp < LANES / 32; ++warp) value = combine(value, of_warp[warp]);
  }
  return value;
}

/// `term(o, r)` gives W terms from r on for output o, or, if ALONG_OUTPUTS, term r for W outputs from o on. A block of
/// 256 threads has LANES of them on each output, and takes one of SPLITS parts of the terms. The result of part s goes
/// to `finish(s * OUTPUTS + o, ...)`.
template <u32 OUTPUTS, u32 TERMS, u32 SPLITS, int LANES, int W, bool ALONG_OUTPUTS, class T, class Term, class Combine,
          class Finish>
INLINE void reduce(T identity, Term term, Combine combine, Finish finish) {
  constexpr int kSide = 256 / LANES;
  constexpr u32 kTermStep = ALONG_OUTPUTS ? 1 : W;
  constexpr u32 kPart = (TERMS / kTermStep + SPLITS - 1) / SPLITS * kTermStep;
  const u32 split = blockIdx.x % SPLITS;
  const u32 lane = ALONG_OUTPUTS ? threadIdx.x / kSide : threadIdx.x % LANES;
  const u32 side = ALONG_OUTPUTS ? threadIdx.x % kSide : threadIdx.x / LANES;
  const u32 o = (blockIdx.x / SPLITS * kSide + side) * (ALONG_OUTPUTS ? W : 1);
  const u32 end = o < OUTPUTS ? min(TERMS, (split + 1) * kPart) : 0;
  Pack<T, W> total = splat<W>(identity);
  const auto take = [&](auto part) { UNROLL for (int e = 0; e < W; ++e) total[e] = combine(total[e], T(part[e])); };
#pragma unroll 4
  for (u32 r = split * kPart + lane * kTermStep; r < end; r += LANES * kTermStep) take(term(o, r));
  if constexpr (ALONG_OUTPUTS) {
    __shared__ Pack<T, W> parts[256];
    UNROLL for (int reach = LANES / 2; reach > 0; reach /= 2) {
      if (lane >= reach && lane < 2 * reach) parts[threadIdx.x] = total;
      __syncthreads();
      if (lane < reach) take(parts[threadIdx.x + reach * kSide]);
    }
    if (lane == 0 && o < OUTPUTS) finish(split * OUTPUTS + o, total);
  } else {
    UNROLL for (int e = 1; e < W; ++e) total[0] = combine(total[0], total[e]);
    const T result = across_lanes<LANES>(total[0], combine);
    if (lane == 0 && o < OUTPUTS) finish(split * OUTPUTS + o, splat<1>(result));
  }
}

/// The largest such key belongs to the first best element. A NaN wins only at position 0.
template <bool MAXIMUM, class T>
INLINE u64 ranking_key(T value, u32 position) {
  const u32 rank = value != value ? (position == 0 ? ~0u : 0) : MAXIMUM ? order_key(value) : ~order_key(value);
  return u64(rank) << 32 | ~position;
}

/// LANES threads, 1 or 32, walk each line of an array [LINES / INNER, LENGTH, INNER].
template <u32 LINES, u32 LENGTH, u32 INNER, int LANES, bool EXCLUSIVE, bool REVERSE, class T, class Sum, class Combine,
          class Finish>
INLINE void scan(const T* x, Sum identity, Combine combine, Finish finish) {
  const u32 line = blockIdx.x * (256 / LANES) + threadIdx.x / LANES;
  const u32 lane = threadIdx.x % LANES;
  if (line >= LINES) return;
  Sum carried = identity;
  for (u32 step = lane; step - lane < LENGTH; step += LANES) {
    const u32 i = (line / INNER * LENGTH + (REVERSE ? LENGTH - 1 - step : step)) * INNER + line % INNER;
    Sum through = step < LENGTH ? Sum(x[i]) : identity;
    Sum before = carried;
    UNROLL for (int reach = 1; reach < LANES; reach *= 2) {
      const Sum earlier = __shfl_up_sync(~0u, through, reach);
      if (lane >= reach) through = combine(earlier, through);
    }
    carried = through = combine(carried, through);
    if constexpr (LANES > 1) {
      const Sum earlier = __shfl_up_sync(~0u, through, 1);
      if (lane > 0) before = earlier;
      carried = __shfl_sync(~0u, through, LANES - 1);
    }
    if (step < LENGTH) finish(i, splat<1>(T(EXCLUSIVE ? before : through)));
  }
}
