#include "backend/cpu/simd_target.h"

#include <cstdlib>

#include "core/check.h"

namespace weft::cpu {
namespace {

bool is_built([[maybe_unused]] SimdTarget target) {
  bool built = false;
#ifdef WEFT_BUILDS_BASELINE
  built |= target == SimdTarget::Baseline;
#endif
#ifdef WEFT_BUILDS_AVX2
  built |= target == SimdTarget::Avx2;
#endif
#ifdef WEFT_BUILDS_AVX512
  built |= target == SimdTarget::Avx512;
#endif
#ifdef WEFT_BUILDS_RELAXED
  built |= target == SimdTarget::Relaxed;
#endif
  return built;
}

bool processor_has(SimdTarget target) {
#ifdef __x86_64__
  __builtin_cpu_init();
  switch (target) {
    case SimdTarget::Baseline:
      return __builtin_cpu_supports("sse4.2");
    case SimdTarget::Avx2:
      return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2");
    case SimdTarget::Avx512:
      return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
             __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw");
    case SimdTarget::Relaxed:
      return false;
  }
#elif defined(__EMSCRIPTEN__)
  if (target == SimdTarget::Relaxed) return true;  // Only JavaScript can tell, and it sets WEFT_SIMD if not.
#endif
  return target == SimdTarget::Baseline;
}

}  // namespace

std::string_view to_string(SimdTarget target) {
  constexpr std::string_view kNames[] = {"baseline", "avx2", "avx512", "relaxed"};
  return kNames[static_cast<int>(target)];
}

SimdTarget choose_simd_target(std::string_view requested) {
  const Check check{"WEFT_SIMD"};
  for (const SimdTarget target : {SimdTarget::Relaxed, SimdTarget::Avx512, SimdTarget::Avx2, SimdTarget::Baseline}) {
    if (requested.empty() && is_built(target) && processor_has(target)) return target;
    if (requested != to_string(target)) continue;
    check(processor_has(target), "this processor cannot run {}", requested);
    check(is_built(target), "this build has no kernels for {}", requested);
    return target;
  }
  check(requested.empty(), "expected avx512, avx2 or baseline, got '{}'", requested);
  fail("this processor has none of the instruction sets that weft was built for");
}

SimdTarget simd_target() {
  static const SimdTarget target = [] {
    const char* requested = std::getenv("WEFT_SIMD");
    return choose_simd_target(requested != nullptr ? requested : "");
  }();
  return target;
}

}  // namespace weft::cpu
