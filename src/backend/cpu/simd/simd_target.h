// Run-time choice of instruction set.
//
// A file named *_simd.cpp is compiled once for each target. It includes simd.h, keeps its code in an anonymous
// namespace, and hands it out as a plain struct of function pointers:
//
//   WEFT_SIMD_TABLE(RowKernels) { return {.sum = sum, .max = max}; }
//
// Ordinary code then calls `simd_table<RowKernels>().sum(...)`.
#pragma once

#include <cstdint>
#include <string_view>

namespace weft::cpu {

/// Baseline is SSE4.2 on x86, and elsewhere what the compiler targets: NEON or WASM SIMD.
enum class SimdTarget : std::uint8_t { Baseline, Avx2, Avx512 };

/// The best target that both this build and this processor have, or the one that `WEFT_SIMD` names.
SimdTarget simd_target();
/// The same, for a given value of `WEFT_SIMD`, which may be empty. Throws if that target cannot run.
SimdTarget choose_simd_target(std::string_view requested);
std::string_view to_string(SimdTarget target);

template <class Table, SimdTarget>
Table make_simd_table();

template <class Table>
const Table& simd_table() {
  static const Table table = []() -> Table {
    switch (simd_target()) {
#ifdef WEFT_BUILDS_AVX512
      case SimdTarget::Avx512:
        return make_simd_table<Table, SimdTarget::Avx512>();
#endif
#ifdef WEFT_BUILDS_AVX2
      case SimdTarget::Avx2:
        return make_simd_table<Table, SimdTarget::Avx2>();
#endif
#ifdef WEFT_BUILDS_BASELINE
      case SimdTarget::Baseline:
        return make_simd_table<Table, SimdTarget::Baseline>();
#endif
      default:
        return {};
    }
  }();
  return table;
}

}  // namespace weft::cpu
