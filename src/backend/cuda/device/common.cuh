// Every generated kernel starts with this: packs of elements, and what the language of KernelSource needs.
#define INLINE __device__ __forceinline__
#define UNROLL _Pragma("unroll")
#define INFINITE __int_as_float(0x7f800000)

using u32 = unsigned;
using u64 = unsigned long long;
using i32 = int;
using f32 = float;
using fwide = double;
using flag = bool;
#ifdef WIDE
using usize = u64;
using isize = long long;
#else
using usize = u32;
using isize = int;
#endif

/// N neighbouring elements, moved by one instruction. A pack of one stands for the same value in every place.
template <class T, int N>
struct alignas(sizeof(T) * N) Pack {
  T elements[N];
  INLINE T& operator[](int e) { return elements[N == 1 ? 0 : e]; }
  INLINE T operator[](int e) const { return elements[N == 1 ? 0 : e]; }
};

template <int N, class T>
INLINE Pack<T, N> load(const T* from) {
  return *reinterpret_cast<const Pack<T, N>*>(from);
}
template <int N, class T>
INLINE void store(T* to, Pack<T, N> value) {
  *reinterpret_cast<Pack<T, N>*>(to) = value;
}
template <int N, class T>
INLINE Pack<T, N> splat(T value) {
  Pack<T, N> pack;
  UNROLL for (int e = 0; e < N; ++e) pack[e] = value;
  return pack;
}
/// Makes element e with `make(e)`.
template <int N, class F>
INLINE auto each(F make) {
  Pack<decltype(make(0)), N> pack;
  UNROLL for (int e = 0; e < N; ++e) pack[e] = make(e);
  return pack;
}

template <class T>
using vec4 = Pack<T, 4>;
template <class T, u32 N>
using array = T[N];
#define for_lanes UNROLL for (u32 e = 0; e < 4; ++e)

/// A pack of one as a scalar.
template <class T>
INLINE T unpacked(Pack<T, 1> pack) {
  return pack[0];
}
template <class T>
INLINE T unpacked(T other) {
  return other;
}

// Floats of 16 bits are only stored, and computed with as float.
struct bf16 {
  unsigned short bits;
  bf16() = default;
  INLINE bf16(float x) { asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(x)); }
  INLINE operator float() const { return __uint_as_float(u32(bits) << 16); }
};
struct f16 {
  unsigned short bits;
  INLINE operator float() const {
    float x;
    asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(bits));
    return x;
  }
};

template <class T>
INLINE T widened(T x) {
  return x;
}
INLINE float widened(bf16 x) { return x; }
INLINE float widened(f16 x) { return x; }

template <int N, class T>
INLINE auto read_elements(const T* from) {
  const Pack<T, N> stored = load<N>(from);
  return unpacked(each<N>([&](int e) { return widened(stored[e]); }));
}
template <class T, class U>
INLINE void write_elements(T* to, U value) {
  *to = value;
}
template <class T, class U, int N>
INLINE void write_elements(T* to, Pack<U, N> value) {
  store(to, each<N>([&](int e) { return T(value[e]); }));
}
// Rounding two at once is several times faster.
INLINE u32 pair_of_bf16(float first, float second) {
  u32 bits;
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(bits) : "f"(second), "f"(first));
  return bits;
}
INLINE void write_elements(bf16* to, Pack<float, 4> value) {
  store(reinterpret_cast<u32*>(to), Pack<u32, 2>{{pair_of_bf16(value[0], value[1]), pair_of_bf16(value[2], value[3])}});
}
template <>
INLINE auto read_elements<4, bf16>(const bf16* from) {
  const Pack<u32, 2> pairs = load<2>(reinterpret_cast<const u32*>(from));
  return each<4>([&](int e) { return __uint_as_float(e % 2 == 0 ? pairs[e / 2] << 16 : pairs[e / 2] & 0xffff0000u); });
}
#define READER(P, N) const auto load##P##x##N = [=](usize i) { return read_elements<N>(p##P + isize(i)); };
#define WRITER(P, N) const auto store##P##x##N = [=](usize i, auto value) { write_elements(p##P + isize(i), value); };

template <class T>
INLINE T select(T if_false, T if_true, bool condition) {
  return condition ? if_true : if_false;
}
template <class To, class From>
INLINE To bitcast(From value) {
  To result;
  memcpy(&result, &value, sizeof result);
  return result;
}
INLINE void workgroupBarrier() { __syncthreads(); }

INLINE float from_bits(u32 bits) { return __uint_as_float(bits); }
INLINE bool is_nan(float x) { return x != x; }
INLINE bool compared(bool test, float, float, bool) { return test; }
INLINE float larger(float a, float b) { return a > b || a != a ? a : b; }
INLINE float smaller(float a, float b) { return a < b || a != a ? a : b; }
// `__fmul_rn` is never contracted into an FMA, whose different rounding could change a floor or a comparison that
// follows.
INLINE float times(float a, float b) { return __fmul_rn(a, b); }
INLINE float divide(float a, float b) { return a / b; }
INLINE float floor_divide(float a, float b) { return floorf(a / b); }
INLINE int to_int(float x) { return x != x ? 0 : __float2int_rz(x); }
INLINE float clamped(float x, float low, float high) {
  const float raised = x < low ? low : x;
  return raised > high ? high : raised;
}
INLINE float sigmoid(float x) { return __fdividef(1, 1 + expf(-x)); }
INLINE float gelu(float x) { return x * fmaf(erff(x * 0.70710678118654752f), 0.5f, 0.5f); }
