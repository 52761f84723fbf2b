// Products of bytes, and the rounding that prepares their left operands.
#include "backend/cpu/quantized/byte_dots.h"

namespace weft::cpu {
namespace {

constexpr hn::ScalableTag<std::uint8_t> kBytes;
constexpr hn::ScalableTag<std::uint32_t> kWord;

ByteDot choose_dot(bool has_seven_bits, bool allows_instruction) {
  static const bool has_instruction = InstructionDot::is_available();
  if (has_instruction && allows_instruction) return ByteDot::Instruction;
  return has_seven_bits && kHasSevenBitDot ? ByteDot::SevenBit : ByteDot::Widening;
}

/// Compares the floats' bits as integers, which also catches NaN. As signed integers the largest bits are the most
/// positive float, and as unsigned ones the most negative.
void find_range(const float* from, Index count, float* range) {
  auto low = hn::BitCast(kWord, splat(range[0])), other_low = low;
  Int32s high = hn::BitCast(kInt, splat(range[1])), other_high = high;
  const auto take = [](Floats values, auto& least, Int32s& greatest) {
    least = hn::Max(least, hn::BitCast(kWord, values));
    greatest = hn::Max(greatest, hn::BitCast(kInt, values));
  };
  Index i = 0;
  for (; i + 2 * kLanes <= count; i += 2 * kLanes) {
    take(load(from + i), low, high);
    take(load(from + i + kLanes), other_low, other_high);
  }
  for (; i < count; i += kLanes) take(load_up_to(from + i, count - i), low, high);
  const Floats least = hn::BitCast(kFloat, hn::MaxOfLanes(kWord, hn::Max(low, other_low)));
  range[0] = hn::GetLane(bound_above(splat(0), least));
  range[1] = hn::GetLane(hn::BitCast(kFloat, hn::MaxOfLanes(kInt, hn::Max(high, other_high))));
}

void quantize(const float* from, Index count, float scale, float zero_point, std::uint8_t flip, std::uint8_t* to) {
  const hn::Rebind<std::uint8_t, IntTag> narrow;
  const Floats low = splat(-zero_point), high = splat(255 - zero_point),
               of_nan = splat((flip != 0 ? 128 : 0) - zero_point);
  const Int32s zero = hn::NearestInt(splat(zero_point));
  const auto codes_at = [&](Index i) {
    const Floats steps = load(from + i) / splat(scale);
    const Int32s whole =
        hn::NearestInt(hn::IfThenElse(hn::IsNaN(steps), of_nan, bound_above(high, bound_below(low, steps))));
    return hn::Xor(hn::DemoteTo(narrow, whole + zero), hn::Set(narrow, flip));
  };
  Index i = 0;
  for (; i + kLanes <= count; i += kLanes) hn::StoreU(codes_at(i), narrow, to + i);
  if (i == count) return;
  std::uint8_t last[kLanes];
  hn::StoreU(codes_at(i), narrow, last);
  std::memcpy(to + i, last, count - i);
}

HWY_INLINE Int32s even_bytes(Int32s words) {
  return hn::BitCast(kInt, hn::ShiftRight<8>(hn::ShiftLeft<8>(hn::BitCast(kShort, words))));
}
HWY_INLINE Int32s odd_bytes(Int32s words) { return hn::BitCast(kInt, hn::ShiftRight<8>(hn::BitCast(kShort, words))); }

std::int32_t copy_signed(const std::uint8_t* from, Index count, std::uint8_t flip, std::int32_t* to) {
  Int32s sum = hn::Zero(kInt);
  for (Index i = 0; i < count; i += 4 * kLanes, to += kLanes) {
    auto bytes = hn::Xor(hn::LoadU(kBytes, from + i), hn::Set(kBytes, flip));
    if (count - i < 4 * kLanes)
      bytes = hn::IfThenElseZero(hn::FirstN(kBytes, static_cast<std::size_t>(count - i)), bytes);
    const Int32s words = hn::BitCast(kInt, bytes);
    hn::StoreU(words, kInt, to);
    const auto pairs = hn::BitCast(kShort, even_bytes(words)) + hn::BitCast(kShort, odd_bytes(words));
    sum = sum + multiply_halves(hn::BitCast(kInt, pairs), hn::Set(kInt, 0x00010001));
  }
  return hn::GetLane(hn::SumOfLanes(kInt, sum));
}

void quantize_blocks(const float* from, Index block, Index blocks, std::int32_t* to, Index plane, float* scales) {
  const hn::Rebind<std::int8_t, IntTag> narrow;
  auto* codes = reinterpret_cast<std::int8_t*>(to);
  for (Index b = 0; b < blocks; ++b, from += block) {
    Int32s top = hn::Zero(kInt), sum = hn::Zero(kInt);
    for (Index i = 0; i < block; i += kLanes) top = hn::Max(top, hn::BitCast(kInt, hn::Abs(load(from + i))));
    const Floats scale = hn::BitCast(kFloat, hn::MaxOfLanes(kInt, top)) / splat(127);
    const Floats inverse = hn::IfThenElseZero(hn::Gt(scale, splat(0)), splat(1) / scale);
    for (Index i = 0; i < block; i += 2 * kLanes, codes += kLanes) {
      Floats first, second;
      hn::LoadInterleaved2(kFloat, from + i, first, second);
      const Int32s even = hn::NearestInt(first * inverse), odd = hn::NearestInt(second * inverse);
      hn::StoreU(hn::DemoteTo(narrow, even), narrow, codes);
      hn::StoreU(hn::DemoteTo(narrow, odd), narrow, codes + 4 * plane);
      sum = sum + even + odd;
    }
    scales[2 * b] = hn::GetLane(scale);
    scales[2 * b + 1] = hn::GetLane(scale * hn::ConvertTo(kFloat, hn::SumOfLanes(kInt, sum)));
  }
}

void widen_row(std::int32_t* row, Index words) {
  for (Index i = 0; i < words; i += kLanes) {
    const Int32s bytes = load_words(row + i);
    hn::StoreU(even_bytes(bytes), kInt, row + i);
    hn::StoreU(odd_bytes(bytes), kInt, row + words + i);
  }
}

/// Applies the zero points za and zw outside the loop: sum((a - za) (w - zw)) = sum(a w) - zw sum(a) - za sum(w - zw).
template <class Dot, int kRows, int kVectors>
HWY_NOINLINE void multiply_byte_tile(const ByteRows& rows, const Strips& strips, const Target& target, StripTile where,
                                     bool as_floats) {
  const std::int32_t* left[kRows];
  RegisterTile<kRows, kVectors> tile;
  Sums(&sums)[kRows][kVectors] = tile.sums;
  const Index words = strips.block_words, half_row = rows.stride / 2;
  WEFT_UNROLLED for (int r = 0; r < kRows; ++r) left[r] = rows.data + (where.row + r) * rows.stride;
  WEFT_UNROLLED for (int v = 0; v < kVectors; ++v) {
    const std::int32_t* header = strips.data + (where.strip + v) * strips.stride;
    const Int32s zero = load_words(header) - hn::Set(kInt, Dot::kOffset),
                 start = load_words(header + kLanes) * hn::Set(kInt, -rows.zero_point);
    WEFT_UNROLLED for (int r = 0; r < kRows; ++r) sums[r][v] =
        hn::BitCast(kFloat, start - zero * hn::Set(kInt, rows.sums[where.row + r]));
  }
  const Index stride = strips.stride;
  const std::int32_t* codes = strips.data + where.strip * stride + 2 * kLanes;
  Index word = 0;
  do {
    if constexpr (kRows > kFewRows) where.prefetch_next_strips<(kVectors + 1) / 2>();
    decltype(Dot::right(hn::Zero(kInt))) columns[kVectors];
    WEFT_UNROLLED for (int v = 0; v < kVectors; ++v) columns[v] =
        Dot::right(hn::BitCast(kInt, load_once(reinterpret_cast<const float*>(codes + v * stride))));
    WEFT_UNROLLED for (int r = 0; r < kRows; ++r) {
      const auto bytes = Dot::left(left[r] + word, half_row);
      WEFT_UNROLLED for (int v = 0; v < kVectors; ++v) sums[r][v] = Dot::add(sums[r][v], bytes, columns[v]);
    }
    codes += kLanes;
    keep_opaque(++word);
  } while (word != words);

  const TilePlace place = where.place(strips, kRows, kVectors);
  if (as_floats) tile.update([](Sums sum, int) { return hn::ConvertTo(kFloat, hn::BitCast(kInt, sum)); });
  if (target.bias != nullptr) tile.add_rows(target.bias, 0, place, kLanes);
  tile.finish(target, place);
}

void multiply_bytes(const ByteRows& rows, const Strips& strips, const Target& target, ByteDot dot, bool as_floats) {
  with_dot(dot, [&]<class Dot>(Dot) {
    const auto multiply = [&]<int kRows, int kVectors>(StripTile where) {
      multiply_byte_tile<Dot, kRows, kVectors>(rows, strips, target, where, as_floats);
    };
    if (rows.count == 1) return cover_strips<1, 2 * Dot::kVectors>(1, strips, multiply);
    cover_strips<Dot::kRows, Dot::kVectors>(rows.count, strips, multiply);
  });
}

template <class Dot, int kRows, int kVectors>
HWY_NOINLINE void multiply_nibble_tile(const ByteRows& rows, const Strips& strips, const Target& target,
                                       StripTile where, Index plane) {
  const TilePlace place = where.place(strips, kRows, kVectors);
  RegisterTile<kRows, kVectors> tile;
  tile.start(target.bias, place.column);
  const Index stride = strips.stride, row_stride = rows.stride, blocks = strips.blocks,
              block_words = strips.block_words;
  const bool has_zeros = strips.header_vectors == 2;
  const std::int32_t* codes = strips.data + where.strip * stride;
  const std::int32_t* left = rows.data + where.row * row_stride;
  const float* scales = rows.scales + 2 * where.row * blocks;
  const Int32s nibbles = hn::Set(kInt, 0x0f0f0f0f);
  for (Index block = 0; block < blocks; ++block, scales += 2) {
    const std::int32_t* const header = codes;
    codes += has_zeros ? 2 * kLanes : kLanes;
    Sums sums[kRows][kVectors];
    WEFT_UNROLLED for (int r = 0; r < kRows; ++r) {
      WEFT_UNROLLED for (int v = 0; v < kVectors; ++v) sums[r][v] = hn::Zero(kFloat);
    }
    const std::int32_t* const end = left + block_words;
    do {
      if constexpr (kRows > kFewRows) where.prefetch_next_strips<kVectors>();
      Int32s words[kVectors];
      WEFT_UNROLLED for (int v = 0; v < kVectors; ++v) words[v] = load_words(codes + v * stride);
      WEFT_UNROLLED for (int half = 0; half < 2; ++half) {
        decltype(Dot::right(nibbles)) columns[kVectors];
        WEFT_UNROLLED for (int v = 0; v < kVectors; ++v) columns[v] =
            Dot::right(hn::And(half == 0 ? words[v] : hn::ShiftRight<4>(words[v]), nibbles));
        WEFT_UNROLLED for (int r = 0; r < kRows; ++r) {
          const auto bytes = Dot::left(left + r * row_stride + half * plane, row_stride / 2);
          WEFT_UNROLLED for (int v = 0; v < kVectors; ++v) sums[r][v] = Dot::add(sums[r][v], bytes, columns[v]);
        }
      }
      codes += kLanes;
    } while (++left != end);
    WEFT_UNROLLED for (int v = 0; v < kVectors; ++v) {
      const Floats scale = load_header(header + v * stride);
      const Floats zero =
          (has_zeros ? load_header(header + v * stride + kLanes) : splat(strips.zero_point)) - splat(Dot::kOffset);
      WEFT_UNROLLED for (int r = 0; r < kRows; ++r) {
        const float* of_row = scales + 2 * r * blocks;
        const Floats centred = hn::NegMulAdd(zero, splat(of_row[1]),
                                             hn::ConvertTo(kFloat, hn::BitCast(kInt, sums[r][v])) * splat(of_row[0]));
        tile.sums[r][v] = hn::MulAdd(centred, scale, tile.sums[r][v]);
      }
    }
  }
  tile.finish(target, place);
}

void multiply_nibbles(const ByteRows& rows, const Strips& strips, const Target& target, ByteDot dot) {
  const Index plane = rows.stride / (dot == ByteDot::Widening ? 4 : 2);
  with_dot(dot, [&]<class Dot>(Dot) {
    const auto multiply = [&]<int kRows, int kVectors>(StripTile where) {
      multiply_nibble_tile<Dot, kRows, kVectors>(rows, strips, target, where, plane);
    };
    if (rows.count == 1) return cover_strips<1, 2 * Dot::kVectors>(1, strips, multiply);
    cover_strips<kVectorRegisters == 32 ? 6 : 4, 2>(rows.count, strips, multiply);
  });
}

}  // namespace

WEFT_SIMD_TABLE(QuantizedOps) {
  return {.choose_dot = choose_dot,
          .find_range = find_range,
          .quantize = quantize,
          .copy_signed = copy_signed,
          .quantize_blocks = quantize_blocks,
          .widen_row = widen_row,
          .multiply_bytes = multiply_bytes,
          .multiply_nibbles = multiply_nibbles};
}

}  // namespace weft::cpu
