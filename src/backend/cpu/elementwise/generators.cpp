#include <numeric>

#include "backend/cpu/elementwise/elementwise_kernels.h"
#include "backend/cpu/elementwise/vector_ops.h"
#include "backend/cpu/simd/simd_target.h"

namespace weft::cpu {

KernelPtr make_iota_kernel(const KernelSpec& spec) {
  return make_kernel([count = spec.anchor().type.elements()](const KernelCall& call) {
    auto* out = call.output<std::int32_t>();
    call.workers.split(count, 1, [&](std::int64_t begin, std::int64_t end, int) {
      std::iota(out + begin, out + end, static_cast<std::int32_t>(begin));
    });
  });
}

KernelPtr make_random_kernel(const KernelSpec& spec) {
  const Distribution distribution = spec.anchor().as<RandomAttrs>().distribution;
  return make_kernel([distribution, count = spec.anchor().type.elements()](const KernelCall& call) {
    const double cost = distribution == Distribution::Uniform ? 4 : 16;
    call.workers.split(count, cost, [&](std::int64_t begin, std::int64_t end, int) {
      simd_table<VectorOps>().random(distribution, call.input<std::uint32_t>(0), static_cast<std::uint32_t>(begin),
                                     end - begin, call.output() + begin);
    });
  });
}

}  // namespace weft::cpu
