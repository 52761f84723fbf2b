#include "backend/cpu/host_kernel.h"

namespace weft::cpu {

KernelPtr make_host_kernel(const KernelSpec& spec) {
  std::vector<TensorType> operands;
  for (int i = 0; i < spec.operand_count(); ++i) operands.push_back(spec.operand(i));
  KernelTraits traits{.shared_scratch_bytes = operands.size() * sizeof(ArrayView), .can_fail = true};
  auto run = [host = spec.anchor().as<HostAttrs>().kernel, result = spec.anchor().type,
              operands = std::move(operands)](const KernelCall& call) {
    const std::span<ArrayView> views(call.shared<ArrayView>(), operands.size());
    for (std::size_t i = 0; i < views.size(); ++i) views[i] = {call.inputs[i], &operands[i]};
    host->run(views, result, call.outputs[0]);
  };
  return make_kernel(std::move(run), std::move(traits));
}

}  // namespace weft::cpu
