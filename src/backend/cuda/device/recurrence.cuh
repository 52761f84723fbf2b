// A block takes one row of the batch through every step of a recurrent layer, so no step waits for another block.
// The recurrent weights stay on the chip: the first in registers, the others in shared memory.

extern __shared__ __align__(16) float shared_floats[];

constexpr int kChainThreads = 256;
constexpr int kInRegisters = 44;
// Shared memory starts with the row that is multiplied, then has each thread's sums, then the weights.
constexpr int kRowFloats = 4096;

struct HeldWeights {
  Pack<float, 4> in_registers[kInRegisters];
};

/// A row times a matrix [K, N]. A thread has four columns, and DEPTH rows of them.
template <u32 K, u32 N, u32 DEPTH, int STRIDE_K, int STRIDE_N>
struct RowProduct {
  static constexpr u32 kQuads = (N + 3) / 4;
  static constexpr u32 kLayers = (K + DEPTH - 1) / DEPTH;

  static INLINE Pack<float, 4>* sums() { return reinterpret_cast<Pack<float, 4>*>(shared_floats + kRowFloats); }
  static INLINE Pack<float, 4>& in_shared(int j) {
    return sums()[(1 + j - kInRegisters) * kChainThreads + threadIdx.x];
  }

  static INLINE Pack<float, 4> fetch(const float* matrix, u32 j) {
    const u32 k = threadIdx.x / kQuads * DEPTH + j, n = threadIdx.x % kQuads * 4;
    return each<4>(
        [&](int e) { return k < K && n + e < N ? matrix[int(k) * STRIDE_K + int(n + e) * STRIDE_N] : 0.0f; });
  }

  static INLINE void hold(HeldWeights& held, const float* matrix) {
    UNROLL for (int j = 0; j < kInRegisters && j < DEPTH; ++j) held.in_registers[j] = fetch(matrix, j);
    for (int j = kInRegisters; j < DEPTH; ++j) in_shared(j) = fetch(matrix, j);
  }

  /// `prepare(i)` loads what the epilogue reads at position i, which can then arrive during the product.
  template <bool HELD, class Prepare>
  static INLINE void multiply(const HeldWeights& held, const float* row, const float* matrix, Prepare prepare) {
    constexpr int kPerThread = (N + kChainThreads - 1) / kChainThreads;
    const auto prepared = [&](int slot) {
      return prepare(usize(blockIdx.x) * N + min(threadIdx.x + slot * kChainThreads, N - 1));
    };
    const decltype(prepared(0)) finishes[] = {prepared(0), prepared(1), prepared(2), prepared(3)};
    UNROLL for (u32 first = 0; first < kLayers * DEPTH; first += kChainThreads) {
      const u32 k = first + threadIdx.x;
      shared_floats[k] = k < K ? row[k] : 0;
    }
    __syncthreads();
    if (threadIdx.x < kLayers * kQuads) {
      Pack<float, 4> sum = {};
      constexpr int kUnrolled = HELD ? DEPTH / 4 : 1;
#pragma unroll kUnrolled
      for (int first = 0; first < DEPTH; first += 4) {
        const Pack<float, 4> x = load<4>(shared_floats + threadIdx.x / kQuads * DEPTH + first);
        UNROLL for (int j = first; j < first + 4; ++j) {
          const Pack<float, 4> weight = !HELD              ? fetch(matrix, j)
                                        : j < kInRegisters ? held.in_registers[j % kInRegisters]
                                                           : in_shared(j);
          UNROLL for (int e = 0; e < 4; ++e) sum[e] = fmaf(x[j - first], weight[e], sum[e]);
        }
      }
      sums()[threadIdx.x] = sum;
    }
    __syncthreads();
    UNROLL for (int slot = 0; slot < kPerThread; ++slot) {
      const u32 n = threadIdx.x + slot * kChainThreads;
      if (n >= N) break;
      float sum = 0;
#pragma unroll 16
      for (u32 layer = 0; layer < kLayers; ++layer) sum += shared_floats[kRowFloats + layer * kQuads * 4 + n];
      finishes[slot](splat<1>(sum));
    }
  }
};

/// Runs the entries of `table`. Each is a number, then the addresses that `step(number, addresses)` takes and counts.
/// While one runs, the next is fetched into shared memory. The table ends with -1, and has 128 words to spare.
template <class Body>
INLINE void run_chain(const u64* table, Body step) {
  __shared__ u64 windows[2 * 128];
  if (threadIdx.x < 128) windows[threadIdx.x] = table[threadIdx.x];
  __syncthreads();
  for (u32 entry = 0; int(windows[entry]) >= 0;) {
    const u64 ahead = __ldg(table + threadIdx.x % 128);
    const u32 length = 1 + step(int(windows[entry]), windows + entry + 1);
    const u32 other = ~entry & 128;
    if (threadIdx.x < 128) windows[other + threadIdx.x] = ahead;
    table += length;
    entry = other + length;
    __syncthreads();
  }
}
