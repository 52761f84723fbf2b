// Every generated kernel starts with this: packs of elements, and the scalar functions of the elementwise primitives.
#define INLINE __device__ __forceinline__
#define UNROLL _Pragma("unroll")
#define INFINITE __int_as_float(0x7f800000)

using u32 = unsigned;
using u64 = unsigned long long;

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
INLINE T larger(T a, T b) {
  return a > b || a != a ? a : b;
}
template <class T>
INLINE T smaller(T a, T b) {
  return a < b || a != a ? a : b;
}
template <class T>
INLINE T plus(T a, T b) {
  return a + b;
}
template <class T>
INLINE T times(T a, T b) {
  return a * b;
}
// int32 wraps around. A product is never merged with a sum, since a floor or a comparison may follow.
INLINE int plus(int a, int b) { return u32(a) + u32(b); }
INLINE int minus(int a, int b) { return u32(a) - u32(b); }
INLINE int times(int a, int b) { return u32(a) * u32(b); }
INLINE float minus(float a, float b) { return a - b; }
INLINE float times(float a, float b) { return __fmul_rn(a, b); }

INLINE float quotient(float a, float b) { return a / b; }
INLINE int quotient(int a, int b) { return b == 0 ? 0 : b == -1 ? minus(0, a) : a / b; }
template <class T>
INLINE T with_sign_of(T rest, T divisor) {
  return rest != 0 && (rest < 0) != (divisor < 0) ? rest + divisor : rest;
}
INLINE float modulo(float a, float b) { return with_sign_of(fmodf(a, b), b); }
INLINE int modulo(int a, int b) { return b == 0 || b == -1 ? 0 : with_sign_of(a % b, b); }
INLINE float floor_quotient(float a, float b) { return floorf(a / b); }
INLINE int floor_quotient(int a, int b) { return quotient(a, b) - (modulo(a, b) != 0 && (a < 0) != (b < 0)); }
INLINE float power(float a, float b) { return powf(a, b); }
INLINE int power(int base, int exponent) {
  if (exponent < 0) return base == 1 || base == -1 ? (exponent % 2 == 0 ? 1 : base) : 0;
  int result = 1;
  for (; exponent > 0; exponent >>= 1, base = times(base, base)) {
    if (exponent & 1) result = times(result, base);
  }
  return result;
}

INLINE float magnitude(float x) { return fabsf(x); }
INLINE int magnitude(int x) { return x < 0 ? minus(0, x) : x; }
INLINE float negated(float x) { return -x; }
INLINE int negated(int x) { return minus(0, x); }
INLINE int inverted(int x) { return ~x; }
INLINE bool inverted(bool x) { return !x; }
INLINE int to_int(float x) { return x != x ? 0 : __float2int_rz(x); }
INLINE int to_int(int x) { return x; }
INLINE int to_int(bool x) { return x; }
INLINE float clamped(float x, float low, float high) {
  const float raised = x < low ? low : x;
  return raised > high ? high : raised;
}
INLINE int clamped(int x, float low, float high) { return min(max(x, to_int(low)), to_int(high)); }
INLINE float sigmoid(float x) { return __fdividef(1, 1 + expf(-x)); }

/// Keys whose order as unsigned numbers is that of the values. NaN is largest, and the two zeros are equal.
INLINE u32 order_key(float x) {
  const u32 bits = __float_as_uint(x == 0 ? 0.0f : x);
  return x != x ? ~0u : bits >> 31 ? ~bits : bits | 0x80000000u;
}
INLINE u32 order_key(int x) { return u32(x) ^ 0x80000000u; }
INLINE u32 order_key(bool x) { return x; }
