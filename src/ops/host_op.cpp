#include "weft/ops/host_op.h"

#include "ops/arguments.h"

namespace weft {

void* HostArray::checked(DType expected) const {
  Check{"host_op"}(dtype == expected, "a {} array was read as {}", dtype, expected);
  return elements;
}

HostOp host_op(std::string name, HostFunction function) {
  Check{name}(function != nullptr, "a host op needs a function");
  auto run = [function = std::move(function)](std::span<const ArrayView> inputs, const TensorType& type, void* output) {
    std::vector<HostArray> arrays;
    // The function sees them as const, and so can only read.
    for (const ArrayView& input : inputs)
      arrays.push_back({input.shape(), input.type->dtype, const_cast<void*>(input.data)});
    HostArray result{type.shape, type.dtype, output};
    function(arrays, result);
  };
  return [kernel = std::make_shared<const HostKernel>(HostKernel{std::move(name), std::move(run)})](
             const Tensors& inputs, const Shape& shape, DType dtype) {
    const Check check{kernel->name};
    require_sizes(check, shape);
    check(dtype != DType::String && dtype != DType::Complex64, "a host op cannot give {}", dtype);
    for (const Tensor& input : inputs) as_real(check, input);
    return record({Prim::Host, {shape, dtype}, HostAttrs{kernel}}, inputs);
  };
}

}  // namespace weft
