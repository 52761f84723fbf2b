// Products of tiles of 64 rows in shared memory, on the tensor cores: in bf16, or in tf32 if the elements are floats.
// Four warps make a group, and each has 16 rows of the result. Of a block of eight columns, a lane holds columns
// 2 (lane % 4) and the next, in rows lane / 4 and 8 further on.

constexpr int kTileRows = 64;

template <int COLUMNS>
using Sums = float[COLUMNS / 8][4];

#ifdef __CUDA_ARCH_FEAT_SM90_ALL
constexpr bool kHasGroupProducts = true;
#else
constexpr bool kHasGroupProducts = false;
#endif

INLINE void copy_chunk(u32 to, const void* from, bool inside) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(to), "l"(from), "r"(inside ? 16 : 0) : "memory");
}
INLINE void commit_copies() { asm volatile("cp.async.commit_group;" ::: "memory"); }
template <int STILL_OPEN>
INLINE void await_copies() {
  asm volatile("cp.async.wait_group %0;" ::"n"(STILL_OPEN) : "memory");
}

template <class T>
INLINE T* shared_pointer(u32 address) {
  return static_cast<T*>(__cvta_shared_to_generic(address));
}

INLINE u32 rounded_to_tf32(float x) {
  u32 bits;
  asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(bits) : "f"(x));
  return bits;
}

#define FOUR_SUMS(j) "+f"(sums[j][0]), "+f"(sums[j][1]), "+f"(sums[j][2]), "+f"(sums[j][3])
#define PANEL_OF_SUMS \
  FOUR_SUMS(0), FOUR_SUMS(1), FOUR_SUMS(2), FOUR_SUMS(3), FOUR_SUMS(4), FOUR_SUMS(5), FOUR_SUMS(6), FOUR_SUMS(7)
#define GROUP_PRODUCT                                                                                            \
  "wgmma.mma_async.sync.aligned.m64n64k16.f32.bf16.bf16 {%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15," \
  "%16,%17,%18,%19,%20,%21,%22,%23,%24,%25,%26,%27,%28,%29,%30,%31}, "

/// WIDTH is a multiple of 64 in bf16, and of 16 in tf32.
template <class T, int WIDTH>
struct Tiles {
  static constexpr bool kIsBf16 = sizeof(T) == 2;
  /// Hopper multiplies for a whole group at once, straight from shared memory.
  static constexpr bool kByGroup = kIsBf16 && kHasGroupProducts;
  static constexpr int kPerChunk = 16 / sizeof(T), kChunks = WIDTH / kPerChunk;
  static constexpr u32 kBytes = kTileRows * 16 * (kIsBf16 ? kChunks : kChunks + 1);

  /// Where 16 bytes of a row lie. bf16 has panels of 64 columns in the 128-byte swizzle, and floats have padded rows.
  static INLINE u32 place(u32 row, u32 chunk) {
    return kIsBf16 ? chunk / 8 * 8192 + row * 128 + (chunk % 8 ^ row % 8) * 16 : (row * (kChunks + 1) + chunk) * 16;
  }

  template <int THREADS, class Visit>
  static INLINE void for_own_chunks(Visit visit) {
    UNROLL for (u32 first = 0; first < kTileRows * kChunks; first += THREADS) {
      const u32 piece = first + threadIdx.x;
      if constexpr (THREADS % kChunks == 0) {
        visit(first / kChunks + threadIdx.x / kChunks, threadIdx.x % kChunks);
      } else {
        visit(piece / kChunks, piece % kChunks);
      }
    }
  }

  /// Starts to copy the rows from `first` on. What lies outside the matrix becomes zero.
  template <int THREADS, class Matrix>
  static INLINE void fetch(u32 tile, const Matrix& matrix, u32 first) {
    static_assert(kTileRows * kChunks % THREADS == 0);
    for_own_chunks<THREADS>([&](u32 row, u32 chunk) {
      const bool inside = (first + row < matrix.rows) & (chunk * kPerChunk < matrix.columns);
      copy_chunk(tile + place(row, chunk), inside ? matrix.row(first + row) + chunk * kPerChunk : matrix.start, inside);
    });
  }

  /// Each thread calls this once its own copies have arrived, and before the block's barrier.
  template <int THREADS>
  static INLINE void publish(u32 tile) {
    if constexpr (!kIsBf16) {
      for_own_chunks<THREADS>([&](u32 row, u32 chunk) {
        float* at = shared_pointer<float>(tile + place(row, chunk));
        const Pack<float, 4> x = load<4>(at);
        store(at, each<4>([&](int e) { return __uint_as_float(rounded_to_tf32(x[e])); }));
      });
    }
  }
  static INLINE void barrier() {
    if constexpr (kByGroup) asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    __syncthreads();
  }

  /// A result of 64 columns, rounded and arranged as the left operand of another product.
  struct Weights {
    u32 bits[kIsBf16 ? 4 : 8][4];

    INLINE explicit Weights(const Sums<64>& x) {
      UNROLL for (int k = 0; k < (kIsBf16 ? 4 : 8); ++k) {
        UNROLL for (int e = 0; e < 4; ++e) {
          if constexpr (kIsBf16) {
            bits[k][e] = pair_of_bf16(x[2 * k + e / 2][e % 2 * 2], x[2 * k + e / 2][e % 2 * 2 + 1]);
            asm volatile("" : "+r"(bits[k][e]));
          } else {
            // The steps along the depth are in another order than tf32 has them. `add_weighted` makes up for that.
            bits[k][e] = rounded_to_tf32(x[k][e % 2 * 2 + e / 2]);
          }
        }
      }
    }
  };

  /// Hopper's wgmma runs asynchronously between `begin` and `end`. Each result must then go through `settle`, which
  /// keeps the compiler from moving uses of its registers across the wait.
  static INLINE void begin() {
    if constexpr (kByGroup) asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
  }
  static INLINE void end() {
    if constexpr (kByGroup)
      asm volatile("wgmma.commit_group.sync.aligned;\nwgmma.wait_group.sync.aligned 0;" ::: "memory");
  }
  template <int BLOCKS>
  static INLINE void settle(float (&sums)[BLOCKS][4]) {
    if constexpr (kByGroup) {
      UNROLL for (int j = 0; j < BLOCKS; ++j) asm volatile("" : FOUR_SUMS(j)::"memory");
    }
  }

  /// Each row of `a` times each row of `b`.
  static INLINE void multiply_rows(Sums<64>& sums, u32 a, u32 b) {
    if constexpr (kByGroup) {
      UNROLL for (int k = 0; k < WIDTH / 16; ++k) {
        const u32 step = k / 4 * 8192 + k % 4 * 32;
        asm volatile("{\n.reg .pred adds;\nsetp.ne.b32 adds, %34, 0;\n" GROUP_PRODUCT "%32, %33, adds, 1, 1, 0, 0;\n}"
                     : PANEL_OF_SUMS
                     : "l"(descriptor(a, step)), "l"(descriptor(b, step)), "r"(k));
      }
    } else {
      UNROLL for (int j = 0; j < 32; ++j) sums[j / 4][j % 4] = 0;
      UNROLL for (int chunk = 0; chunk < kChunks; chunk += 2) {
        const Pack<u32, 4> left = fragment<false>(a, threadIdx.x / 32 % 4 * 16, chunk);
        UNROLL for (int j = 0; j < 8; j += 2) {
          const Pack<u32, 4> right = fragment<false>(b, 8 * j, chunk);
          multiply_add(sums[j], left.elements, right[0], right[2]);
          multiply_add(sums[j + 1], left.elements, right[1], right[3]);
        }
      }
    }
  }

  /// Adds the rows of `b`, each times its column of `weights`.
  static INLINE void add_weighted(Sums<WIDTH>& all, const Weights& weights, u32 b) {
    UNROLL for (int k = 0; k < (kIsBf16 ? 4 : 8); ++k) {
      const u32(&a)[4] = weights.bits[k];
      if constexpr (kByGroup) {
        UNROLL for (int panel = 0; panel < WIDTH / 64; ++panel) {
          float(*sums)[4] = all + 8 * panel;
          asm volatile("{\n.reg .pred adds;\nsetp.ne.b32 adds, 1, 0;\n" GROUP_PRODUCT
                       "{%32,%33,%34,%35}, %36, adds, 1, 1, 1;\n}"
                       : PANEL_OF_SUMS
                       : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(descriptor(b, panel * 8192 + k * 2048)));
        }
      } else if constexpr (kIsBf16) {
        UNROLL for (int j = 0; j < WIDTH / 8; j += 2) {
          const Pack<u32, 4> right = fragment<true>(b, 16 * k, j);
          multiply_add(all[j], a, right[0], right[1]);
          multiply_add(all[j + 1], a, right[2], right[3]);
        }
      } else {
        const u32* rows = shared_pointer<u32>(b + place(8 * k + threadIdx.x % 4 * 2, 0)) + threadIdx.x % 32 / 4;
        UNROLL for (int j = 0; j < WIDTH / 8; ++j) multiply_add(all[j], a, rows[8 * j], rows[8 * j + WIDTH + 4]);
      }
    }
  }

 private:
  /// A wgmma matrix descriptor for the 128-byte swizzle, with 1,024 bytes from each eight rows to the next. It serves
  /// transposed operands too.
  static INLINE u64 descriptor(u32 tile, u32 offset) {
    return u64(1u << 30 | 64) << 32 | ((tile / 16 % 16384 | 64 << 16) + offset / 16);
  }

  /// Loads sixteen rows of two 16-byte chunks, as the tensor cores take them.
  template <bool TRANSPOSED>
  static INLINE Pack<u32, 4> fragment(u32 tile, u32 row, u32 chunk) {
    const u32 address = tile + place(row + threadIdx.x % 16, chunk + threadIdx.x % 32 / 16);
    Pack<u32, 4> f;
    if constexpr (TRANSPOSED) {
      asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0,%1,%2,%3}, [%4];"
                   : "=r"(f[0]), "=r"(f[1]), "=r"(f[2]), "=r"(f[3])
                   : "r"(address));
    } else {
      asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
                   : "=r"(f[0]), "=r"(f[1]), "=r"(f[2]), "=r"(f[3])
                   : "r"(address));
    }
    return f;
  }

  static INLINE void multiply_add(float (&sum)[4], const u32 (&a)[4], u32 b0, u32 b1) {
#define WARP_PRODUCT(FORM)                                                                  \
  asm("mma.sync.aligned." FORM ".f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};" \
      : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])                              \
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1))
    if constexpr (kIsBf16) {
      WARP_PRODUCT("m16n8k16.row.col.f32.bf16.bf16");
    } else {
      WARP_PRODUCT("m16n8k8.row.col.f32.tf32.tf32");
    }
  }
};
