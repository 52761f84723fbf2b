// What a *_simd.cpp file starts from. Only those files, and headers that only they use, may include this.
//
// They are compiled with their target's flags, so all their functions need internal linkage. The linker keeps one copy
// of a shared inline function, and might choose the AVX-512 one: use no containers or algorithms of the standard
// library.
#pragma once

#include <hwy/highway.h>

#include <cstdint>
#include <cstring>

#include "backend/cpu/simd/simd_target.h"
#include "platform/processor.h"

#ifdef __wasm_relaxed_simd__
// Highway does not use relaxed SIMD. These overloads win over its templates.
namespace hwy::HWY_NAMESPACE {
HWY_API Vec128<float> MulAdd(Vec128<float> a, Vec128<float> b, Vec128<float> c) {
  return {__builtin_wasm_relaxed_madd_f32x4(a.raw, b.raw, c.raw)};
}
HWY_API Vec128<float> NegMulAdd(Vec128<float> a, Vec128<float> b, Vec128<float> c) {
  return {__builtin_wasm_relaxed_nmadd_f32x4(a.raw, b.raw, c.raw)};
}
}  // namespace hwy::HWY_NAMESPACE
#endif

#define WEFT_SIMD_TABLE(Table) \
  template <>                  \
  Table make_simd_table<Table, SimdTarget::WEFT_SIMD_TARGET>()

namespace weft::cpu {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

using FloatTag = hn::ScalableTag<float>;
using IntTag = hn::ScalableTag<std::int32_t>;
using Floats = hn::Vec<FloatTag>;
using Int32s = hn::Vec<IntTag>;

inline constexpr FloatTag kFloat;
inline constexpr IntTag kInt;
inline constexpr int kLanes = static_cast<int>(hn::MaxLanes(kFloat));

HWY_INLINE HWY_MAYBE_UNUSED Floats splat(float value) { return hn::Set(kFloat, value); }
/// Buffers, the arena and scratch all have slack, so a load may run past a tail.
HWY_INLINE HWY_MAYBE_UNUSED Floats load(const float* from) { return hn::LoadU(kFloat, from); }
HWY_INLINE HWY_MAYBE_UNUSED void store(Floats values, float* to) { hn::StoreU(values, kFloat, to); }

/// Stores the first `count` lanes, in pieces: masked stores are slow before AVX-512.
template <class Tag>
HWY_INLINE void store_pieces(Tag tag, hn::Vec<Tag> values, float* to, std::int64_t count) {
  if constexpr (hn::MaxLanes(Tag()) > 1) {
    const hn::Half<Tag> half;
    constexpr std::int64_t kHalf = hn::MaxLanes(hn::Half<Tag>());
    auto rest = hn::LowerHalf(half, values);
    if (count & kHalf) {
      hn::StoreU(rest, half, to);
      rest = hn::UpperHalf(half, values);
      to += kHalf;
    }
    store_pieces(half, rest, to, count);
  }
  static_cast<void>(tag);
}

/// Stores the first `count` lanes, where `count` is less than `kLanes`.
HWY_INLINE HWY_MAYBE_UNUSED void store_first(Floats values, float* to, std::int64_t count) {
#if HWY_TARGET <= HWY_AVX3
  hn::BlendedStore(values, hn::FirstN(kFloat, static_cast<std::size_t>(count)), kFloat, to);
#else
  store_pieces(kFloat, values, to, count);
#endif
}

/// Loads `count` lanes, at most `kLanes`, and zeroes the rest. It reads nothing past them, so unlike `load` it does not
/// race with a thread that writes there.
HWY_INLINE HWY_MAYBE_UNUSED Floats load_first(const float* from, std::int64_t count) {
#if HWY_TARGET <= HWY_AVX2
  return hn::MaskedLoad(hn::FirstN(kFloat, static_cast<std::size_t>(count)), kFloat, from);
#else
  float lanes[kLanes] = {};
  for (int i = 0; i < kLanes && i < count; ++i) lanes[i] = from[i];
  return load(lanes);
#endif
}

/// These two take any positive `count`, and stop at a whole vector.
HWY_INLINE HWY_MAYBE_UNUSED Floats load_up_to(const float* from, std::int64_t count) {
  return count >= kLanes ? load(from) : load_first(from, count);
}
HWY_INLINE HWY_MAYBE_UNUSED void store_up_to(Floats values, float* to, std::int64_t count) {
  count >= kLanes ? store(values, to) : store_first(values, to, count);
}

HWY_INLINE HWY_MAYBE_UNUSED float sum_of_lanes(Floats values) { return hn::GetLane(hn::SumOfLanes(kFloat, values)); }

}  // namespace
}  // namespace weft::cpu
