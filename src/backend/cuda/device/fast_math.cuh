// For kernels that load or store bf16. At half the bytes, the exact functions would take longer than the memory does.
// These are right to over four digits, and bf16 has fewer than three.

INLINE float fast_exp2(float x) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}
INLINE float fast_exp(float x) { return fast_exp2(x * 1.44269504f); }

/// erfc(|x|) is t 2^(p(t) - x x log2(e)) for t = 1 / (1 + |x| / 2), where p is a least-squares fit.
INLINE float fast_erfc(float x) {
  constexpr float kFit[] = {-0.022195931f, 0.41035067f, -1.138816f, 0.76895327f, 0.33444812f, 1.4749689f, -1.8277008f};
  const float t = __fdividef(1, fmaf(fabsf(x), 0.5f, 1));
  float p = kFit[0];
  UNROLL for (int i = 1; i < 7; ++i) p = fmaf(p, t, kFit[i]);
  const float tail = t * fast_exp2(fmaf(x * -1.44269504f, x, p));
  return x < 0 ? 2 - tail : tail;
}
INLINE float fast_gelu(float x) { return 0.5f * x * fast_erfc(x * -0.70710678f); }

#define expf fast_exp
#define erfcf fast_erfc
#define gelu fast_gelu
