// Searching and sorting.

/// Keys whose order as unsigned numbers is that of the values. NaN is largest, and the two zeros are equal.
INLINE u32 order_key(float x) {
  const u32 bits = __float_as_uint(x == 0 ? 0.0f : x);
  return x != x ? ~0u : bits >> 31 ? ~bits : bits | 0x80000000u;
}
INLINE u32 order_key(int x) { return u32(x) ^ 0x80000000u; }
INLINE u32 order_key(bool x) { return x; }

INLINE u32 count_below(const u64* sorted, u32 length, u64 value) {
  u32 low = 0;
  for (u32 high = length; low < high;) {
    const u32 middle = (low + high) / 2;
    if (sorted[middle] < value) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

/// One comparison of a bitonic sort of rows of LENGTH keys. `keys` starts at key `first` of the whole array.
template <u32 LENGTH>
INLINE void order_pair(u64* keys, usize first, usize pair, u32 run, u32 reach) {
  const usize low = 2 * pair - (pair & (reach - 1));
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
  const usize first = usize(blockIdx.x) * CHUNK;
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
