#include "backend/cpu/simd/simd_target.h"

#include "core/check.h"
#include "platform/machine.h"
#include "platform/processor.h"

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
  return built;
}

bool processor_has(SimdTarget target) {
#ifdef __x86_64__
  switch (target) {
    case SimdTarget::Baseline:
      return platform::processor().sse42;
    case SimdTarget::Avx2:
      return platform::processor().avx2;
    case SimdTarget::Avx512:
      return platform::processor().avx512;
  }
#endif
  return target == SimdTarget::Baseline;
}

}  // namespace

std::string_view to_string(SimdTarget target) {
  switch (target) {
    case SimdTarget::Avx2:
      return "avx2";
    case SimdTarget::Avx512:
      return "avx512";
    case SimdTarget::Baseline:
      break;
  }
  return "baseline";
}

SimdTarget choose_simd_target(std::string_view requested) {
  const Check check{"WEFT_SIMD"};
  for (const SimdTarget target : {SimdTarget::Avx512, SimdTarget::Avx2, SimdTarget::Baseline}) {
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
  static const SimdTarget target = choose_simd_target(platform::environment("WEFT_SIMD").value_or(""));
  return target;
}

}  // namespace weft::cpu
