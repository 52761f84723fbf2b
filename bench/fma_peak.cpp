#include "fma_peak.h"

#include <benchmark/benchmark.h>

#include <algorithm>
#include <chrono>

namespace {

using Floats4 = float __attribute__((vector_size(16)));
using Floats8 = float __attribute__((vector_size(32)));
using Floats16 = float __attribute__((vector_size(64)));

/// Runs independent chains of multiply-adds in registers, and returns the number of operations.
template <class Vector, int kChains>
[[gnu::always_inline]] inline double run_chains() {
  constexpr int kSteps = 200'000;
  volatile float unknown = 0.5F;
  const Vector factor = Vector{} + unknown;
  Vector sums[kChains];
#pragma GCC unroll 32
  for (Vector& sum : sums) sum = Vector{} + unknown;
  for (int step = 0; step < kSteps; ++step) {
#pragma GCC unroll 32
    for (Vector& sum : sums) sum = sum * factor + factor;
  }
  Vector total{};
#pragma GCC unroll 32
  for (const Vector& sum : sums) total += sum;
  benchmark::DoNotOptimize(&total);
  constexpr int kLanes = sizeof(Vector) / sizeof(float);
  return 2.0 * kSteps * kChains * kLanes;
}

#ifdef __x86_64__
[[gnu::target("avx512f")]] double run_avx512() { return run_chains<Floats16, 12>(); }
[[gnu::target("avx2,fma")]] double run_avx2() { return run_chains<Floats8, 12>(); }

double run_widest() {
  if (__builtin_cpu_supports("avx512f")) return run_avx512();
  return __builtin_cpu_supports("avx2") ? run_avx2() : run_chains<Floats4, 12>();
}
#else
double run_widest() { return run_chains<Floats4, 24>(); }
#endif

double measure_peak() {
  constexpr int kTrials = 200;
  double best = 0;
  for (int trial = 0; trial < kTrials; ++trial) {
    const auto start = std::chrono::steady_clock::now();
    const double operations = run_widest();
    best = std::max(best, operations / std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  return best;
}

}  // namespace

double fma_peak_flops() {
  static const double peak = measure_peak();
  return peak;
}
