// Random numbers, searching, sorting and scattering.

// The same formulas as core/sampling.h.
INLINE u32 mix_bits(u32 x) {
  x = (x ^ (x >> 16)) * 0x7feb352du;
  x = (x ^ (x >> 15)) * 0x846ca68bu;
  return x ^ (x >> 16);
}
INLINE float random_uniform(const int* key, u32 index, u32 draw = 0) {
  const u32 bits = mix_bits(mix_bits(mix_bits(index + key[0]) ^ key[1]) + key[2] + draw * 0x9e3779b9u) ^ key[3];
  return float(bits >> 8) * 0x1p-24f;
}
INLINE float random_normal(const int* key, u32 index, float bound) {
  for (u32 draw = 0;; draw += 2) {
    const float radius = sqrtf(-2 * logf(random_uniform(key, index, draw) + 0x1p-24f));
    const float value = radius * cosf(6.28318530717958647692f * random_uniform(key, index, draw + 1));
    if (fabsf(value) <= bound) return value;
  }
}

template <bool RIGHT, class T>
INLINE int search(const T* sorted, u32 length, T value) {
  u32 low = 0;
  for (u32 high = length; low < high;) {
    const u32 middle = (low + high) / 2;
    if (RIGHT ? sorted[middle] <= value : sorted[middle] < value) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

/// One comparison of a bitonic sort of rows of LENGTH keys. `keys` starts at key `first` of the whole array.
template <u32 LENGTH>
INLINE void order_pair(u64* keys, u32 first, u32 pair, u32 run, u32 reach) {
  const u32 low = 2 * pair - (pair & (reach - 1));
  const u64 a = keys[low];
  const u64 b = keys[low + reach];
  if ((a > b) == (((first + low) % LENGTH & run) == 0)) {
    keys[low] = b;
    keys[low + reach] = a;
  }
}

/// The comparisons for runs of FROM to TO keys that stay within a block's CHUNK keys. `key(i)` gives key i.
template <u32 LENGTH, u32 CHUNK, u32 FROM, u32 TO, class Key>
INLINE void sort_chunk(u64* sorted, Key key) {
  __shared__ u64 keys[CHUNK];
  const u32 first = blockIdx.x * CHUNK;
  for (u32 i = threadIdx.x; i < CHUNK; i += blockDim.x) keys[i] = key(first + i);
  for (u32 run = FROM; run <= TO; run *= 2) {
    for (u32 reach = min(run, CHUNK) / 2; reach > 0; reach /= 2) {
      __syncthreads();
      for (u32 pair = threadIdx.x; pair < CHUNK / 2; pair += blockDim.x)
        order_pair<LENGTH>(keys, first, pair, run, reach);
    }
  }
  __syncthreads();
  for (u32 i = threadIdx.x; i < CHUNK; i += blockDim.x) sorted[first + i] = keys[i];
}

/// `keys` has (index, position) for each update, sorted. So an element takes its updates in order, with no atomics.
template <u32 OUTER, u32 N, u32 INNER, u32 M, u32 PADDED, int W, class T, class Combine>
INLINE Pack<T, W> scattered(u32 i, const T* base, const u64* keys, const T* updates, Combine combine) {
  const u32 line = i / (N * INNER);
  const u64 index = i / INNER % N;
  keys += line / OUTER * PADDED;
  const u32 begin = search<false>(keys, M, index << 32);
  const u32 end = search<false>(keys, M, (index + 1) << 32);
  Pack<T, W> result = load<W>(base + i);
#pragma unroll 8
  for (u32 at = begin; at < end; ++at) {
    const Pack<T, W> update = load<W>(updates + (line * M + u32(keys[at])) * INNER + i % INNER);
    UNROLL for (int e = 0; e < W; ++e) result[e] = combine(result[e], update[e]);
  }
  return result;
}

/// One pass of a Stockham FFT over rows of N numbers: it joins RADIX transforms of length DONE.
template <u32 N, u32 DONE, u32 RADIX, int SIGN>
INLINE Pack<float, 2> fft_pass(u32 i, const float* x, float scale) {
  constexpr u32 kJoined = DONE * RADIX;
  const u32 frequency = i % kJoined;
  const u32 first = i / N * N + i % N / kJoined * DONE + frequency % DONE;
  double real = 0, imaginary = 0;
  for (u32 r = 0; r < RADIX; ++r) {
    const Pack<float, 2> z = load<2>(x + 2 * (first + r * (N / RADIX)));
    double sine, cosine;
    sincospi(SIGN * 2.0 * double(u64(frequency) * r % kJoined) / kJoined, &sine, &cosine);
    real += z[0] * cosine - z[1] * sine;
    imaginary += z[0] * sine + z[1] * cosine;
  }
  return {{float(real * scale), float(imaginary * scale)}};
}
