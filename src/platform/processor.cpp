#include "platform/processor.h"

#ifdef __x86_64__
#include <cpuid.h>
#elif defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#endif

namespace weft::platform {
namespace {

#ifdef __x86_64__
struct CpuidLeaf {
  unsigned a = 0, b = 0, c = 0, d = 0;

  CpuidLeaf(unsigned leaf, unsigned part) { __get_cpuid_count(leaf, part, &a, &b, &c, &d); }
};

bool has_bits(unsigned value, unsigned bits) { return (value & bits) == bits; }

// Not __builtin_cpu_supports, which needs a part of the compiler's library that zig lacks.
Processor probe_processor() {
  constexpr unsigned kAvxState = 0x06, kAvx512State = 0xE6, kAvxVnni = 1U << 4, kAvx512Bf16 = 1U << 5;
  const CpuidLeaf basic(1, 0), extended(7, 0), newer(7, 1);
  // The registers that the system saves when it switches threads.
  unsigned saved = 0;
  if (has_bits(basic.c, bit_OSXSAVE)) asm volatile("xgetbv" : "=a"(saved) : "c"(0) : "edx");
  Processor found{.sse42 = has_bits(basic.c, bit_SSE4_2)};
  found.avx2 =
      has_bits(saved, kAvxState) && has_bits(basic.c, bit_FMA | bit_F16C) && has_bits(extended.b, bit_AVX2 | bit_BMI2);
  found.avx_vnni = found.avx2 && has_bits(newer.a, kAvxVnni);
  found.avx512 = found.avx2 && has_bits(saved, kAvx512State) &&
                 has_bits(extended.b, bit_AVX512F | bit_AVX512VL | bit_AVX512DQ | bit_AVX512BW | bit_AVX512CD);
  found.avx512_vnni = found.avx512 && has_bits(extended.c, bit_AVX512VNNI);
  found.avx512_bf16 = found.avx512 && has_bits(newer.a, kAvx512Bf16);
  return found;
}
#elif defined(__aarch64__) && defined(__linux__)
Processor probe_processor() { return {.neon_dot = (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0}; }
#elif defined(__aarch64__) && defined(__APPLE__)
Processor probe_processor() { return {.neon_dot = true}; }
#else
Processor probe_processor() { return {}; }
#endif

}  // namespace

const Processor& processor() {
  static const Processor found = probe_processor();
  return found;
}

}  // namespace weft::platform
