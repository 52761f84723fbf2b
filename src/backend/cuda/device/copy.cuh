// Copies many blocks of memory in one launch. They are aligned, and padded to 16 bytes.

struct Copy {
  const Pack<u32, 4>* from;
  Pack<u32, 4>* to;
  u32 pieces;
  u32 first_block;
};
struct Copies {
  Copy list[128];
};

INLINE void copy_blocks(const Copies& copies) {
  int at = 0;
  UNROLL for (int reach = 64; reach > 0; reach /= 2) {
    if (copies.list[at + reach].first_block <= blockIdx.x) at += reach;
  }
  const Copy copy = copies.list[at];
  const u32 first = (blockIdx.x - copy.first_block) * 1024 + threadIdx.x;
  Pack<u32, 4> pieces[4];
  UNROLL for (int j = 0; j < 4; ++j) {
    if (first + 256 * j < copy.pieces) pieces[j] = copy.from[first + 256 * j];
  }
  UNROLL for (int j = 0; j < 4; ++j) {
    if (first + 256 * j < copy.pieces) copy.to[first + 256 * j] = pieces[j];
  }
}
