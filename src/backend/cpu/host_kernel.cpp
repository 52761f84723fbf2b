#include "backend/cpu/host_kernel.h"

#include "backend/cpu/elementwise/epilogue.h"
#include "backend/reference/reference_backend.h"

namespace weft::cpu {

KernelPtr make_host_kernel(const KernelSpec& spec) {
  std::vector<TensorType> types;
  for (int i = 0; i < spec.operand_count(); ++i) types.push_back(spec.operand(i));
  KernelTraits traits{.algorithm = spec.anchor().is(Prim::Host) ? "" : "reference",
                      .shared_scratch_bytes = types.size() * sizeof(ArrayView)};
  auto run = [op = static_cast<const Operation&>(spec.anchor()), types = std::move(types),
              epilogue = Epilogue(spec)](const KernelCall& call) {
    const std::span<ArrayView> views(call.shared<ArrayView>(), types.size());
    for (std::size_t i = 0; i < views.size(); ++i) views[i] = {call.inputs[i], &types[i]};
    reference::compute(op, views, call.outputs[0]);
    if (epilogue.empty()) return;
    const std::int64_t columns = op.shape().back();
    epilogue.apply(call.inputs, {call.output(), columns, 0, op.type.elements() / columns, 0, columns});
  };
  return make_kernel(std::move(run), std::move(traits));
}

}  // namespace weft::cpu
