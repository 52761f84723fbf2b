// Long rows in shared memory, and sums down the columns by kernels that have other work to do on the rows.

extern __shared__ __align__(16) char staged_rows[];

/// Each thread copies the runs of W elements that it will read, so no barrier has to follow.
template <int THREADS, int W, class T>
INLINE void stage_row(T* to, const T* from, u32 columns) {
#pragma unroll 8
  for (u32 column = threadIdx.x * W; column < columns; column += THREADS * W) {
#if __CUDA_ARCH__ >= 800
    if constexpr (W * sizeof(T) >= 4) {
      asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(u32(__cvta_generic_to_shared(to + column))),
                   "l"(from + column), "n"(W * sizeof(T))
                   : "memory");
      continue;
    }
#endif
    store(to + column, load<W>(from + column));
  }
}
INLINE void await_staged_rows() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

/// Adds up the totals of a block's threads that stand LANES apart. The first LANES get the sums.
template <int THREADS, int LANES>
INLINE Pack<float, 4> across_rows(Pack<float, 4> total) {
  constexpr int kSide = LANES < 32 ? 32 : LANES;
  UNROLL for (int reach = 16; reach >= LANES; reach /= 2) {
    for_lanes total[e] += __shfl_xor_sync(~0u, total[e], reach);
  }
  if constexpr (THREADS > kSide) {
    __shared__ Pack<float, 4> parts[THREADS];
    __syncthreads();
    parts[threadIdx.x] = total;
    __syncthreads();
    if (threadIdx.x < LANES) {
      UNROLL for (int other = kSide; other < THREADS; other += kSide) {
        const Pack<float, 4> part = parts[threadIdx.x + other];
        for_lanes total[e] += part[e];
      }
    }
  }
  return total;
}

/// A block of 256 threads adds up 4 LANES columns of an array [parts, columns], and calls `finish(column, four sums)`.
template <int LANES, class Finish>
INLINE void join_columns(const float* from, usize parts, usize columns, Finish finish) {
  const usize column = (blockIdx.x * LANES + threadIdx.x % LANES) * 4;
  Pack<float, 4> total = {};
#pragma unroll 1
  for (u32 first = threadIdx.x / LANES; first < parts; first += 8 * 256 / LANES) {
    Pack<float, 4> terms[8] = {};
    UNROLL for (u32 n = 0; n < 8; ++n) {
      const u32 part = first + n * (256 / LANES);
      if (part < parts && column < columns) terms[n] = load<4>(from + part * columns + column);
    }
    UNROLL for (u32 n = 0; n < 8; ++n) for_lanes total[e] += terms[n][e];
  }
  total = across_rows<256, LANES>(total);
  if (threadIdx.x < LANES && column < columns) finish(column, total);
}
