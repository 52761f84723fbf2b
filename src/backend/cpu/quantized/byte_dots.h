// The forms of `ByteDot`. Only *_simd.cpp files include this.
#pragma once

#include "backend/cpu/quantized/strip_tiles.h"

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
#define WEFT_X86(name) _mm512_##name
#elif HWY_ARCH_X86 && HWY_TARGET == HWY_AVX2
#define WEFT_X86(name) _mm256_##name
#elif HWY_ARCH_X86
#define WEFT_X86(name) _mm_##name
#endif

namespace weft::cpu {
namespace {

inline constexpr hn::ScalableTag<std::int16_t> kShort;
inline constexpr hn::ScalableTag<std::uint16_t> kUnsignedShort;

/// Each lane's two products of 16-bit halves, added.
HWY_INLINE Int32s multiply_halves(Int32s a, Int32s b) {
#if HWY_ARCH_X86
  return Int32s{WEFT_X86(madd_epi16)(a.raw, b.raw)};
#elif HWY_ARCH_WASM
  return Int32s{wasm_i32x4_dot_i16x8(a.raw, b.raw)};
#elif HWY_ARCH_ARM_A64
  const int16x8_t x = vreinterpretq_s16_s32(a.raw), y = vreinterpretq_s16_s32(b.raw);
  return Int32s(vpaddq_s32(vmull_s16(vget_low_s16(x), vget_low_s16(y)), vmull_high_s16(x, y)));
#else
  const auto lower = [](Int32s x) { return hn::ShiftRight<16>(hn::ShiftLeft<16>(x)); };
  return lower(a) * lower(b) + hn::ShiftRight<16>(a) * hn::ShiftRight<16>(b);
#endif
}

/// The bits of int32 sums. GCC sees Highway's integer vectors as two types, and would hold each sum in both.
using Sums = Floats;

HWY_INLINE Sums plus(Sums sum, Int32s terms) {
  sum = hn::BitCast(kFloat, hn::BitCast(kInt, sum) + terms);
#if HWY_ARCH_X86
  // Stops GCC from regrouping the additions, which would take more registers than x86 has.
  asm volatile("" : "+v"(sum.raw));
#endif
  return sum;
}

struct WideningDot {
  struct Halves {
    Int32s even, odd;
  };
  static constexpr int kRows = kVectorRegisters == 32 ? 5 : 4, kVectors = kVectorRegisters == 32 ? 4 : 2;
  /// What `right` subtracts from each code.
  static constexpr std::int32_t kOffset = 0;

  static HWY_INLINE Halves left(const std::int32_t* word, Index half_row) {
    return {hn::Set(kInt, word[0]), hn::Set(kInt, word[half_row])};
  }
  static HWY_INLINE Halves right(Int32s codes) {
    return {hn::And(codes, hn::Set(kInt, 0x00ff00ff)),
            hn::BitCast(kInt, hn::ShiftRight<8>(hn::BitCast(kUnsignedShort, codes)))};
  }
  static HWY_INLINE Sums add(Sums sum, const Halves& left, const Halves& right) {
    return plus(plus(sum, multiply_halves(left.even, right.even)), multiply_halves(left.odd, right.odd));
  }
};

struct PlainByteOperands {
  static constexpr std::int32_t kOffset = 0;
  static HWY_INLINE Int32s left(const std::int32_t* word, Index) { return hn::Set(kInt, *word); }
  static HWY_INLINE Int32s right(Int32s codes) { return codes; }
};

#if HWY_ARCH_X86 || defined(__wasm_relaxed_simd__)
inline constexpr bool kHasSevenBitDot = true;
struct SevenBitDot : PlainByteOperands {
  static constexpr int kRows = kVectorRegisters == 32 ? 6 : 4, kVectors = kVectorRegisters == 32 ? 4 : 2;
  static HWY_INLINE Sums add(Sums sum, Int32s left, Int32s right) {
#if HWY_ARCH_X86
    return plus(sum, multiply_halves(Int32s{WEFT_X86(maddubs_epi16)(right.raw, left.raw)}, hn::Set(kInt, 0x00010001)));
#else
    // A browser may take the middle operand as signed or not, which is the same below 128.
    using Bytes = signed char __attribute__((vector_size(16)));
    return hn::BitCast(kFloat, Int32s{__builtin_wasm_relaxed_dot_i8x16_i7x16_add_s_i32x4(
                                   Bytes(left.raw), Bytes(right.raw), hn::BitCast(kInt, sum).raw)});
#endif
  }
};
#else
inline constexpr bool kHasSevenBitDot = false;
using SevenBitDot = WideningDot;
#endif

// These instructions are inline assembly. Their intrinsics need compiler flags that would let other code use them too,
// on processors that lack them.
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
struct InstructionDot : PlainByteOperands {
  static constexpr int kRows = 6, kVectors = kVectorRegisters == 32 ? 4 : 2;
  static bool is_available() {
    return HWY_TARGET <= HWY_AVX3 ? platform::processor().avx512_vnni : platform::processor().avx_vnni;
  }
  static HWY_INLINE Sums add(Sums sum, Int32s left, Int32s right) {
#if HWY_TARGET <= HWY_AVX3
    asm volatile("vpdpbusd %2, %1, %0" : "+v"(sum.raw) : "v"(right.raw), "v"(left.raw));
#else
    asm volatile("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum.raw) : "x"(right.raw), "x"(left.raw));
#endif
    return sum;
  }
};
#elif HWY_ARCH_ARM_A64
struct InstructionDot : PlainByteOperands {
  static constexpr int kRows = 6, kVectors = 4;
  /// NEON's sdot takes two signed operands, so `right` subtracts 128 from each code.
  static constexpr std::int32_t kOffset = 128;
  static bool is_available() { return platform::processor().neon_dot; }
  static HWY_INLINE Int32s right(Int32s codes) {
    return hn::Xor(codes, hn::Set(kInt, static_cast<std::int32_t>(0x80808080)));
  }
  static HWY_INLINE Sums add(Sums sum, Int32s left, Int32s right) {
    asm(".arch armv8.2-a+crypto+dotprod\nsdot %0.4s, %1.16b, %2.16b" : "+w"(sum.raw) : "w"(right.raw), "w"(left.raw));
    return sum;
  }
};
#else
struct InstructionDot : WideningDot {
  static bool is_available() { return false; }
};
#define WEFT_NO_DOT_INSTRUCTION
#endif

template <class Multiply>
HWY_INLINE void with_dot(ByteDot dot, const Multiply& multiply) {
#ifndef WEFT_NO_DOT_INSTRUCTION
  if (dot == ByteDot::Instruction) return multiply(InstructionDot());
#endif
  dot == ByteDot::SevenBit ? multiply(SevenBitDot()) : multiply(WideningDot());
}

}  // namespace
}  // namespace weft::cpu
