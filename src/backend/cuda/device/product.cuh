// A tiled matrix product whose operands are given by address functions, so that it also runs convolutions and their
// gradients, as implicit GEMMs. Tiles pass through a ring of stages in shared memory. The result goes back to shared
// memory, for an epilogue that sees whole rows.

extern __shared__ __align__(16) float shared_floats[];

enum Arithmetic { kFloat32, kTf32, kBf16 };

template <int W>
INLINE void copy_to_shared(float* to, const float* from, PredicatedOffset element) {
#if __CUDA_ARCH__ >= 800
  const u32 address = __cvta_generic_to_shared(to);
  from += element.inside ? element.offset : 0;
  const int bytes = element.inside ? 4 * W : 0;
  if constexpr (W == 4) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(address), "l"(from), "r"(bytes) : "memory");
  } else {
    asm volatile("cp.async.ca.shared.global [%0], [%1], 4, %2;" ::"r"(address), "l"(from), "r"(bytes) : "memory");
  }
#else
  store(to, load_or<W>(from + element.offset, element.inside, 0));
#endif
}
INLINE void close_stage() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}
template <int STILL_OPEN>
INLINE void await_stages() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_group %0;" ::"n"(STILL_OPEN) : "memory");
#endif
  __syncthreads();
}

/// ROWS by DEPTH elements of an operand, laid out as in memory. The padding spreads a fragment over all of shared
/// memory's banks, which avoids conflicts.
template <int ROWS, int DEPTH, bool DEPTH_IS_INNER, int W>
struct Tile {
  static constexpr int kPitch = DEPTH_IS_INNER ? DEPTH + 4 : ROWS + 8;
  static constexpr int kFloats = (DEPTH_IS_INNER ? ROWS : DEPTH) * kPitch;
  static constexpr int kDepth = DEPTH, kRows = ROWS;

  static INLINE int at(int row, int k) { return DEPTH_IS_INNER ? row * kPitch + k : k * kPitch + row; }

  template <int THREADS, class Find>
  static INLINE void fetch(float* tile, const float* from, Find find) {
    constexpr u32 kPerLine = (DEPTH_IS_INNER ? DEPTH : ROWS) / W;
    constexpr u32 kCount = ROWS * DEPTH / W;
    UNROLL for (u32 first = 0; first < kCount; first += THREADS) {
      const u32 piece = first + threadIdx.x;
      if (first + THREADS > kCount && piece >= kCount) break;
      const u32 inner = (THREADS % kPerLine == 0 ? threadIdx.x : piece) % kPerLine * W;
      const u32 line = THREADS % kPerLine == 0 ? first / kPerLine + threadIdx.x / kPerLine : piece / kPerLine;
      copy_to_shared<W>(tile + line * kPitch + inner, from, DEPTH_IS_INNER ? find(line, inner) : find(inner, line));
    }
  }

  /// Sixteen rows by eight, as the tensor cores take them: (row, k), (row + 8, k), (row, k + 4), (row + 8, k + 4).
  static INLINE Pack<float, 4> fragment(const float* tile, int row, int k) {
    const int lane = threadIdx.x % 32;
    Pack<float, 4> f;
    if constexpr (DEPTH_IS_INNER) {
      const u32 address = __cvta_generic_to_shared(tile + at(row + lane % 16, k + lane / 16 * 4));
      u32 bits[4];
      asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
                   : "=r"(bits[0]), "=r"(bits[1]), "=r"(bits[2]), "=r"(bits[3])
                   : "r"(address));
      UNROLL for (int e = 0; e < 4; ++e) f[e] = __uint_as_float(bits[e]);
    } else {
      UNROLL for (int e = 0; e < 4; ++e) f[e] = tile[at(row + lane / 4 + e % 2 * 8, k + lane % 4 + e / 2 * 4)];
    }
    return f;
  }
};

/// A fragment, rounded for the tensor cores. For bf16 it is sixteen deep, in an order of k that both operands share.
template <Arithmetic ARITHMETIC, class T>
INLINE Pack<u32, 4> rounded_fragment(const float* tile, int row, int k) {
  const Pack<float, 4> f = T::fragment(tile, row, k);
  Pack<u32, 4> bits;
  if constexpr (ARITHMETIC == kTf32) {
    UNROLL for (int e = 0; e < 4; ++e) asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(bits[e]) : "f"(f[e]));
  } else {
    const Pack<float, 4> next = T::fragment(tile, row, k + 8);
    UNROLL for (int e = 0; e < 4; ++e) asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(bits[e]) : "f"(next[e]), "f"(f[e]));
  }
  return bits;
}

#define TENSOR_CORE_PRODUCT(FORM)                                                           \
  asm("mma.sync.aligned." FORM ".f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};" \
      : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])                              \
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1))

template <Arithmetic ARITHMETIC>
INLINE void multiply_fragments(float (&sum)[4], Pack<u32, 4> a, u32 b0, u32 b1) {
  if constexpr (ARITHMETIC == kTf32) {
    TENSOR_CORE_PRODUCT("m16n8k8.row.col.f32.tf32.tf32");
  } else {
    TENSOR_CORE_PRODUCT("m16n8k16.row.col.f32.bf16.bf16");
  }
}

/// Warps stand in a grid of WARPS_M by WARPS_N over the tile, and WARPS_K such grids share its depth. AHEAD stages fill
/// while one is read, or all of them if the whole product fits in the ring.
template <class A, class B, int WARPS_M, int WARPS_N, int WARPS_K, int STAGES, int AHEAD, Arithmetic ARITHMETIC>
struct Product {
  static constexpr int kThreads = 32 * WARPS_M * WARPS_N * WARPS_K;
  static constexpr int BM = A::kRows, BN = B::kRows, BK = A::kDepth;
  static constexpr int MT = BM / WARPS_M / 16, NT = BN / WARPS_N / 8;
  static constexpr int kStageFloats = A::kFloats + B::kFloats;
  static constexpr int kResultPitch = BN + 8;

  const usize M, N, K, splits;
  const u32 tiles_m = (M + BM - 1) / BM, tiles_n = (N + BN - 1) / BN;
  const int steps = ((K + BK - 1) / BK + splits - 1) / splits;
  const usize n0 = usize(blockIdx.x % tiles_n) * BN;
  const usize m0 = usize(blockIdx.x / tiles_n % tiles_m) * BM;
  const usize split = blockIdx.x / (tiles_n * tiles_m) % splits;
  const usize batch = blockIdx.x / (tiles_n * tiles_m * splits);

  /// `find_a(batch, m, k)` and `find_b(batch, n, k)` give a PredicatedOffset.
  template <class FindA, class FindB>
  INLINE void multiply(const float* a, const float* b, FindA find_a, FindB find_b) const {
    const auto fetch = [&](int step) {
      float* stage = shared_floats + step % STAGES * kStageFloats;
      const usize k0 = (split * steps + step) * BK;
      const auto within = [&](auto find, usize row, usize rows, bool whole, usize k) {
        PredicatedOffset element = find(batch, row, k);
        element.inside &= (whole || row < rows) & (steps * splits * BK == K || k < K);
        return element;
      };
      A::template fetch<kThreads>(stage, a,
                                  [&](u32 m, u32 k) { return within(find_a, m0 + m, M, M % BM == 0, k0 + k); });
      B::template fetch<kThreads>(stage + A::kFloats, b,
                                  [&](u32 n, u32 k) { return within(find_b, n0 + n, N, N % BN == 0, k0 + k); });
    };
    const int warp = threadIdx.x / 32;
    const int column = warp % WARPS_N * NT * 8, row = warp / WARPS_N % WARPS_M * MT * 16,
              layer = warp / (WARPS_N * WARPS_M);
    float sums[MT][NT][4] = {};
    UNROLL for (int step = 0; step < AHEAD; ++step) {
      if (step < steps) fetch(step);
      close_stage();
    }
#pragma unroll 1
    for (int step = 0; step < steps; ++step) {
      await_stages<AHEAD - 1>();
      if (steps > AHEAD && step + AHEAD < steps) fetch(step + AHEAD);
      close_stage();
      const float* stage = shared_floats + step % STAGES * kStageFloats;
      accumulate(sums, stage, stage + A::kFloats, row, column, layer * (BK / WARPS_K));
    }
    __syncthreads();
    const int lane = threadIdx.x % 32;
    float* result = shared_floats + (layer * BM + row + lane / 4) * kResultPitch + column + lane % 4 * 2;
    UNROLL for (int i = 0; i < 2 * MT; ++i) {
      UNROLL for (int j = 0; j < NT; ++j) {
        store(result + i * 8 * kResultPitch + j * 8,
              Pack<float, 2>{{sums[i / 2][j][i % 2 * 2], sums[i / 2][j][i % 2 * 2 + 1]}});
      }
    }
    __syncthreads();
  }

  static INLINE void accumulate(float (&sums)[MT][NT][4], const float* a, const float* b, int row, int column, int k0) {
    if constexpr (ARITHMETIC == kFloat32) {
      const int lane = threadIdx.x % 32;
#pragma unroll 4
      for (int k = k0; k < k0 + BK / WARPS_K; ++k) {
        UNROLL for (int i = 0; i < 2 * MT; ++i) {
          UNROLL for (int j = 0; j < 2 * NT; ++j) {
            float& sum = sums[i / 2][j / 2][i % 2 * 2 + j % 2];
            sum =
                fmaf(a[A::at(row + i * 8 + lane / 4, k)], b[B::at(column + j / 2 * 8 + lane % 4 * 2 + j % 2, k)], sum);
          }
        }
      }
    } else {
      UNROLL for (int k = 0; k < BK / WARPS_K; k += ARITHMETIC == kTf32 ? 8 : 16) {
        Pack<u32, 4> left[MT];
        UNROLL for (int i = 0; i < MT; ++i) left[i] = rounded_fragment<ARITHMETIC, A>(a, row + 16 * i, k0 + k);
        UNROLL for (int j = 0; j < NT; j += 2) {
          const Pack<u32, 4> right = rounded_fragment<ARITHMETIC, B>(b, column + 8 * j, k0 + k);
          UNROLL for (int i = 0; i < MT; ++i) {
            multiply_fragments<ARITHMETIC>(sums[i][j], left[i], right[0], right[2]);
            multiply_fragments<ARITHMETIC>(sums[i][j + 1], left[i], right[1], right[3]);
          }
        }
      }
    }
  }

  /// Elements of this block's tile, after `multiply`.
  template <int W>
  static INLINE Pack<float, W> result(u32 m, u32 n) {
    Pack<float, W> sum = load<W>(shared_floats + m * kResultPitch + n);
    UNROLL for (int layer = 1; layer < WARPS_K; ++layer) {
      const Pack<float, W> part = load<W>(shared_floats + (layer * BM + m) * kResultPitch + n);
      UNROLL for (int e = 0; e < W; ++e) sum[e] += part[e];
    }
    return sum;
  }

  /// Calls `finish(m, n, elements)` over the tile.
  template <int W, class Finish>
  INLINE void for_each_result(Finish finish) const {
#pragma unroll 4
    for (u32 piece = threadIdx.x; piece < BM * BN / W; piece += kThreads) {
      const u32 m = piece / (BN / W), n = piece % (BN / W) * W;
      if (m0 + m < M && n0 + n < N) finish(m0 + m, n0 + n, result<W>(m, n));
    }
  }
};
