#include <cmath>

#include "backend/cpu/quantized/quantized_kernels.h"
#include "backend/cpu/quantized/quantized_ops.h"
#include "backend/cpu/simd/simd_target.h"
#include "backend/reference/reference_backend.h"

namespace weft::cpu {

KernelPtr make_dynamic_scale_kernel(const KernelSpec& spec) {
  const auto run = [count = spec.operand(0).elements()](const KernelCall& call) {
    const auto find_range = simd_table<QuantizedOps>().find_range;
    const int threads = call.workers.threads();
    for (int thread = 0; thread < threads; ++thread) std::fill_n(call.scratch(thread), 2, 0.0F);
    call.workers.split(count, 0.5, [&](Index begin, Index end, int thread) {
      find_range(call.input(0) + begin, end - begin, call.scratch(thread));
    });
    float* const range = call.scratch(0);
    for (int thread = 1; thread < threads; ++thread) find_range(call.scratch(thread), 2, range);
    reference::scale_for_range(range[0], range[1], call.output());
  };
  return make_kernel(run, {.thread_scratch_bytes = 2 * sizeof(float)});
}

KernelPtr make_quantize_kernel(const KernelSpec& spec) {
  const std::uint8_t flip = spec.anchor().dtype() == DType::Int8 ? 0x80 : 0;
  return make_kernel([flip, count = spec.operand(0).elements()](const KernelCall& call) {
    const float scale = call.input(1)[0], zero_point = call.input(1)[1] + static_cast<float>(flip);
    call.workers.split(count, 1, [&](Index begin, Index end, int) {
      simd_table<QuantizedOps>().quantize(call.input(0) + begin, end - begin, scale, zero_point, flip,
                                          call.output<std::uint8_t>() + begin);
    });
  });
}

}  // namespace weft::cpu
