#include "backend/cpu/attention/attention_kernels.h"
#include "backend/cpu/attention/attention_ops.h"
#include "backend/cpu/simd/simd_target.h"

namespace weft::cpu {

KernelPtr make_rotate_kernel(const KernelSpec& spec) {
  const Shape& shape = spec.anchor().shape();
  std::vector<plan::Load> views = spec.step.views;
  for (plan::Load& view : views) {
    while (view.strides.size() < shape.size()) view.strides.insert(0, 0);
  }
  return make_kernel(
      [views = std::move(views), rows = shape.drop_last(1), length = shape.back()](const KernelCall& call) {
        call.workers.split(rows.elements(), 2.0 * length + 50, [&](Index begin, Index end, int) {
          for (Index row = begin; row < end; ++row) {
            const float* operands[3];
            for (int i = 0; i < 3; ++i) operands[i] = call.input(i) + views[i].offset;
            for (Index axis = rows.rank() - 1, rest = row; rest > 0; rest /= rows[axis--]) {
              for (int i = 0; i < 3; ++i) operands[i] += rest % rows[axis] * views[i].strides[axis];
            }
            simd_table<AttentionOps>().rotate(operands[0], operands[1], operands[2], call.output() + row * length,
                                              length / 2);
          }
        });
      });
}

}  // namespace weft::cpu
