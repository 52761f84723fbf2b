/// Combines the values of each LANES neighbouring threads, and gives all of them the result. A LANES of more than 32
/// must be the size of the block.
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
