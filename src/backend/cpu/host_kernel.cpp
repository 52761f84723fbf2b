#include "backend/cpu/host_kernel.h"

#include "backend/reference/reference_backend.h"
#include "core/numbers.h"

namespace weft::cpu {

KernelPtr make_host_kernel(const KernelSpec& spec) {
  std::vector<TensorType> operands;
  for (int i = 0; i < spec.operand_count(); ++i) operands.push_back(spec.operand(i));
  // A plan overwrites an input only if no later kernel can fail. Elementwise code never fails, and says so: otherwise a
  // mask computed from int64 positions would force a copy of the KV cache.
  KernelTraits traits{.shared_scratch_bytes = operands.size() * sizeof(ArrayView),
                      .can_fail = !spec.anchor().is_elementwise() && !spec.anchor().is(Prim::Dequantize)};
  auto run = [op = Operation(spec.anchor()), operands = std::move(operands)](const KernelCall& call) {
    const std::span<ArrayView> views(call.shared<ArrayView>(), operands.size());
    for (std::size_t i = 0; i < views.size(); ++i) views[i] = {call.inputs[i], &operands[i]};
    reference::compute(op, views, call.outputs[0]);
  };
  return make_kernel(std::move(run), std::move(traits));
}

KernelPtr make_extended_kernel(const KernelSpec& spec) {
  if (!spec.anchor().is(Prim::Cast)) return make_host_kernel(spec);
  const DType from = spec.operand(0).dtype;
  return make_kernel([from, to = spec.anchor().dtype(), count = spec.anchor().type.elements()](const KernelCall& call) {
    call.workers.split(count, 1.0, [&](std::int64_t begin, std::int64_t end, int) {
      cast_numbers(call.input<std::byte>(0) + begin * element_bytes(from), from,
                   call.output<std::byte>() + begin * element_bytes(to), to, end - begin);
    });
  });
}

}  // namespace weft::cpu
