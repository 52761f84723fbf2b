// A tile of sums in vector registers. Only *_simd.cpp files include this.
#pragma once

#include "backend/cpu/gemm/microkernels.h"
#include "backend/cpu/simd/simd.h"

// An array of vectors stays in registers only if every loop over it is unrolled.
#define WEFT_UNROLLED _Pragma("GCC unroll 32")

namespace weft::cpu {
namespace {

inline constexpr int kVectorRegisters = (HWY_TARGET <= HWY_AVX3 || HWY_ARCH_ARM_A64) ? 32 : 16;

/// Hides a value from the optimiser, which would otherwise trade one shared index for more pointers than x86 has
/// registers for.
template <class T>
HWY_INLINE void keep_opaque([[maybe_unused]] T& value) {
#if HWY_ARCH_X86
  asm("" : "+r"(value));
#endif
}

/// Loads a vector and keeps it in a register. GCC would otherwise fold the load into each instruction that uses it.
HWY_INLINE HWY_MAYBE_UNUSED Floats load_once(const float* from) {
  Floats values = load(from);
#if HWY_TARGET <= HWY_AVX2
  asm("" : "+v"(values.raw));
#endif
  return values;
}

// These two keep a NaN in `x`: x86's min and max return their second operand if either is NaN.
HWY_INLINE HWY_MAYBE_UNUSED Floats bound_below(Floats low, Floats x) {
  return HWY_ARCH_X86 ? hn::Max(low, x) : hn::IfThenElse(hn::Lt(x, low), low, x);
}
HWY_INLINE HWY_MAYBE_UNUSED Floats bound_above(Floats high, Floats x) {
  return HWY_ARCH_X86 ? hn::Min(high, x) : hn::IfThenElse(hn::Gt(x, high), high, x);
}
HWY_INLINE HWY_MAYBE_UNUSED Floats leak(Floats x, Floats slope) {
#if HWY_TARGET == HWY_AVX2
  // A blend reads only the sign bits, which saves a comparison and two registers.
  return Floats{_mm256_blendv_ps(x.raw, hn::Mul(x, slope).raw, x.raw)};
#else
  return hn::IfThenElse(hn::Lt(x, hn::Zero(kFloat)), hn::Mul(x, slope), x);
#endif
}

HWY_INLINE HWY_MAYBE_UNUSED Index lanes_of(Index remaining) { return remaining < kLanes ? remaining : kLanes; }
HWY_INLINE HWY_MAYBE_UNUSED Floats load_lanes(const float* from, Index lanes) {
  return HWY_LIKELY(lanes == kLanes) ? load(from) : load_first(from, lanes);
}
HWY_INLINE HWY_MAYBE_UNUSED void store_lanes(Floats values, float* to, Index lanes) {
  if (HWY_LIKELY(lanes == kLanes)) {
    store(values, to);
  } else {
    store_first(values, to, lanes);
  }
}

/// The part of a target that a tile covers.
struct TilePlace {
  Index row;
  Index column;
  Index rows;
  Index last_lanes;  ///< In the last vector of each row.
  Index row_step = 1;
};

template <int kRows, int kVectors>
struct RegisterTile {
  Floats sums[kRows][kVectors];

  /// Replaces each sum with `function(sum, vector)`.
  template <class Function>
  HWY_INLINE void update(const Function& function) {
    WEFT_UNROLLED for (int v = 0; v < kVectors; ++v) {
      WEFT_UNROLLED for (int r = 0; r < kRows; ++r) sums[r][v] = function(sums[r][v], v);
    }
  }

  HWY_INLINE void start(const float* bias, Index column) {
    WEFT_UNROLLED for (int v = 0; v < kVectors; ++v) {
      const Floats first = bias != nullptr ? load(bias + column + v * kLanes) : hn::Zero(kFloat);
      WEFT_UNROLLED for (int r = 0; r < kRows; ++r) sums[r][v] = first;
    }
  }

  static HWY_INLINE void prefetch(const float* matrix, Index stride, const TilePlace& place) {
    const float* row = matrix + place.row * stride + place.column;
    WEFT_UNROLLED for (int r = 0; r < kRows; ++r) {
      WEFT_UNROLLED for (int c = 0; c < kVectors * kLanes; c += 16) __builtin_prefetch(row + c, 0, 2);
      row += stride;
      keep_opaque(row);
    }
  }

  static HWY_INLINE void prefetch_outputs(const Target& target, const TilePlace& place) {
    prefetch(target.data, target.stride, place);
    if (target.addend != nullptr) prefetch(target.addend, target.addend_stride, place);
  }

  HWY_INLINE void add_rows(const float* matrix, Index stride, const TilePlace& place, Index last_lanes) {
    const float* from = matrix + place.row * stride + place.column;
    WEFT_UNROLLED for (int r = 0; r < kRows; ++r) {
      if (r >= place.rows) break;
      WEFT_UNROLLED for (int v = 0; v < kVectors; ++v) {
        const Index lanes = v + 1 < kVectors ? kLanes : last_lanes;
        sums[r][v] = hn::Add(sums[r][v], load_lanes(from + v * kLanes, lanes));
      }
      from += stride * place.row_step;
      keep_opaque(from);
    }
  }

  HWY_INLINE void add(const float* matrix, Index stride, const TilePlace& place) {
    if (HWY_LIKELY(place.last_lanes == kLanes)) {
      add_rows(matrix, stride, place, kLanes);
    } else {
      add_rows(matrix, stride, place, place.last_lanes);
    }
  }

  HWY_INLINE void scale(const Target& target, Index column) {
    if (HWY_LIKELY(target.scale == nullptr)) return;
    WEFT_UNROLLED for (int v = 0; v < kVectors; ++v) {
      const Floats factor = load(target.scale + column + v * kLanes);
      WEFT_UNROLLED for (int r = 0; r < kRows; ++r) sums[r][v] = hn::Mul(sums[r][v], factor);
    }
    if (target.shift == nullptr) return;
    WEFT_UNROLLED for (int v = 0; v < kVectors; ++v) {
      const Floats term = load(target.shift + column + v * kLanes);
      WEFT_UNROLLED for (int r = 0; r < kRows; ++r) sums[r][v] = hn::Add(sums[r][v], term);
    }
  }

  /// Applies any activation but hard swish, which needs more registers than a full tile leaves free.
  HWY_INLINE void activate_piecewise_linear(const Target& target, Index column) {
    const FusedActivation activation = target.activation;
    if (activation == FusedActivation::None) return;
    if (activation <= FusedActivation::Clamp) {
      const Floats low = splat(target.low);
      update([&](Floats x, int) { return bound_below(low, x); });
      if (activation == FusedActivation::LowerBound) return;
      const Floats high = splat(target.high);
      update([&](Floats x, int) { return bound_above(high, x); });
    } else {
      WEFT_UNROLLED for (int v = 0; v < kVectors; ++v) {
        const Floats slope =
            activation == FusedActivation::Prelu ? load(target.slopes + column + v * kLanes) : splat(target.low);
        WEFT_UNROLLED for (int r = 0; r < kRows; ++r) sums[r][v] = leak(sums[r][v], slope);
      }
    }
  }

  HWY_INLINE void activate(const Target& target, Index column) {
    if (target.activation != FusedActivation::HardSwish) return activate_piecewise_linear(target, column);
    const Floats top = splat(target.high);
    const Floats slope = hn::Mul(top, splat(1.0F / 6));
    const Floats middle = hn::Mul(top, splat(0.5F));
    update([&](Floats x, int) {
      return hn::Mul(x, hn::Min(hn::Max(hn::MulAdd(x, slope, middle), hn::Zero(kFloat)), top));
    });
  }

  HWY_INLINE void store_rows(const Target& target, const TilePlace& place, Index last_lanes) const {
    float* to = target.data + place.row * target.stride + place.column;
    const Index step = target.stride * place.row_step;
    WEFT_UNROLLED for (int r = 0; r < kRows; ++r) {
      if (r >= place.rows) break;
      WEFT_UNROLLED for (int v = 0; v + 1 < kVectors; ++v) store(sums[r][v], to + v * kLanes);
      store_lanes(sums[r][kVectors - 1], to + (kVectors - 1) * kLanes, last_lanes);
      to += step;
      keep_opaque(to);
    }
  }

  /// Applies the target's epilogue and stores the tile. `start` has already added the bias.
  HWY_INLINE void finish(const Target& target, const TilePlace& place) {
    scale(target, place.column);
    if (target.addend != nullptr && !target.add_after_activation) add(target.addend, target.addend_stride, place);
    activate(target, place.column);
    if (target.add_after_activation) add(target.addend, target.addend_stride, place);
    if (HWY_LIKELY(place.last_lanes == kLanes)) {
      store_rows(target, place, kLanes);
    } else {
      store_rows(target, place, place.last_lanes);
    }
  }
};

}  // namespace
}  // namespace weft::cpu
