// Products in float32 with weights that are stored in fewer bits.
#include "backend/cpu/quantized/strip_tiles.h"

namespace weft::cpu {
namespace {

HWY_INLINE Floats widen_float16(const std::uint16_t* from) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  const hn::Rebind<hwy::float16_t, FloatTag> half;
  return hn::PromoteTo(kFloat, hn::BitCast(half, hn::LoadU(hn::Rebind<std::uint16_t, FloatTag>(), from)));
#elif HWY_ARCH_ARM_A64
  return Floats(vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(from))));
#else
  // Highway's own emulation does not keep infinities.
  const Int32s bits = hn::PromoteTo(kInt, hn::LoadU(hn::Rebind<std::uint16_t, IntTag>(), from));
  const Int32s size = hn::And(bits, hn::Set(kInt, 0x7fff)), rebias = hn::Set(kInt, 112 << 23);
  const Int32s normal =
      hn::ShiftLeft<13>(size) + rebias + hn::IfThenElseZero(hn::Gt(size, hn::Set(kInt, 0x7bff)), rebias);
  const Int32s subnormal = hn::BitCast(kInt, hn::ConvertTo(kFloat, size) * splat(0x1p-24F));
  return hn::BitCast(kFloat, hn::Or(hn::IfThenElse(hn::Lt(size, hn::Set(kInt, 0x400)), subnormal, normal),
                                    hn::ShiftLeft<16>(bits - size)));
#endif
}

/// The `step`-th code in each of a vector of words, as a float less the zero point.
template <int kBits>
HWY_INLINE Floats centred_codes(const std::int32_t* words, int step, Floats zero) {
  if constexpr (kBits == 16) {
    return widen_float16(reinterpret_cast<const std::uint16_t*>(words) + step * kLanes);
  } else {
    return hn::ConvertTo(
               kFloat, hn::And(hn::ShiftRightSame(load_words(words), step * kBits), hn::Set(kInt, (1 << kBits) - 1))) -
           zero;
  }
}

HWY_INLINE Floats zero_points(const Strips& strips, const std::int32_t* header) {
  return strips.header_vectors == 2 ? load_header(header + kLanes) : splat(strips.zero_point);
}

template <int kBits, int kRows, int kVectors>
HWY_NOINLINE void multiply_tile(const Rows& rows, const Strips& strips, const Target& target, StripTile where) {
  const TilePlace place = where.place(strips, kRows, kVectors);
  RegisterTile<kRows, kVectors> tile, part;
  tile.start(target.bias, place.column);
  const Index stride = strips.stride, row_stride = rows.stride;
  const std::int32_t* codes = strips.data + where.strip * stride;
  const float* left = rows.data + where.row * row_stride;
  for (Index block = 0; block < strips.blocks; ++block) {
    const std::int32_t* const header = codes;
    codes += strips.header_vectors * kLanes;
    Floats zeros[kVectors];
    WEFT_UNROLLED for (int v = 0; v < kVectors; ++v) zeros[v] = zero_points(strips, header + v * stride);
    part.start(nullptr, 0);
    for (Index word = strips.block_words; word > 0; --word, codes += kLanes, left += 32 / kBits) {
      WEFT_UNROLLED for (int step = 0; step < 32 / kBits; ++step) {
        WEFT_UNROLLED for (int v = 0; v < kVectors; ++v) {
          const Floats column = centred_codes<kBits>(codes + v * stride, step, zeros[v]);
          WEFT_UNROLLED for (int r = 0; r < kRows; ++r) part.sums[r][v] =
              hn::MulAdd(splat(left[r * row_stride + step]), column, part.sums[r][v]);
        }
      }
    }
    WEFT_UNROLLED for (int v = 0; v < kVectors; ++v) {
      const Floats scale = load_header(header + v * stride);
      WEFT_UNROLLED for (int r = 0; r < kRows; ++r) tile.sums[r][v] =
          hn::MulAdd(part.sums[r][v], scale, tile.sums[r][v]);
    }
  }
  tile.finish(target, place);
}

template <int kBits>
void multiply_few_rows_of(const Rows& rows, const Strips& strips, const Target& target) {
  constexpr int kRows = HWY_ARCH_WASM ? 1 : kFewRows;
  cover_strips<kRows, 4>(rows.count, strips, [&]<int kHeight, int kVectors>(StripTile where) {
    multiply_tile<kBits, kHeight, kVectors>(rows, strips, target, where);
  });
}

void multiply_few_rows(const Rows& rows, const Strips& strips, const Target& target) {
  (strips.bits == 4   ? multiply_few_rows_of<4>
   : strips.bits == 8 ? multiply_few_rows_of<8>
                      : multiply_few_rows_of<16>)(rows, strips, target);
}

template <int kBits>
void widen_words(const Strips& given, Index first_word, Index words, float* panel) {
  const Strips strips = given;
  const Index count = (strips.columns + kLanes - 1) / kLanes, width = count * kLanes;
  for (Index strip = 0; strip < count; ++strip) {
    float* to = panel + strip * kLanes;
    Index word = first_word % strips.block_words;
    const std::int32_t* header =
        strips.data + strip * strips.stride +
        first_word / strips.block_words * (strips.header_vectors + strips.block_words) * kLanes;
    for (Index left = words; left > 0; word = 0) {
      const Floats scale = load_header(header), zero = zero_points(strips, header);
      header += (strips.header_vectors + word) * kLanes;
      for (; word < strips.block_words && left > 0; ++word, --left, header += kLanes) {
        __builtin_prefetch(header + count * strips.stride, 0, 2);
        WEFT_UNROLLED for (int step = 0; step < 32 / kBits; ++step, to += width)
            store(centred_codes<kBits>(header, step, zero) * scale, to);
      }
    }
  }
}

void widen(const Strips& strips, Index first_word, Index words, float* panel) {
  (strips.bits == 4   ? widen_words<4>
   : strips.bits == 8 ? widen_words<8>
                      : widen_words<16>)(strips, first_word, words, panel);
}

}  // namespace

WEFT_SIMD_TABLE(WideningOps) { return {.multiply_few_rows = multiply_few_rows, .widen = widen}; }

}  // namespace weft::cpu
