#include "ops/index_check.h"

#include <algorithm>

#include "core/check.h"
#include "engine/record.h"

namespace weft {

IndexCheck::IndexCheck(std::string subject, std::string noun) {
  auto run = [subject = std::move(subject), noun = std::move(noun)](std::span<const ArrayView> inputs,
                                                                    const TensorType& type, void* output) {
    const std::int32_t last = *inputs[1].as<std::int32_t>();
    const std::span indices(inputs[0].as<std::int32_t>(), type.elements());
    for (const std::int32_t index : indices) {
      Check{subject}(index >= 0 && index <= last, "{} {} is not in [0, {}]", noun, index, last);
    }
    std::copy(indices.begin(), indices.end(), static_cast<std::int32_t*>(output));
  };
  kernel_ =
      std::make_shared<const HostKernel>(HostKernel{.name = "CheckIndices", .run = std::move(run), .is_check = true});
}

Tensor IndexCheck::operator()(const Tensor& indices, std::int64_t limit) const {
  return record({Prim::Host, type_of(indices), HostAttrs{kernel_}},
                {indices, Tensor(std::min<std::int64_t>(limit - 1, INT32_MAX))});
}

}  // namespace weft
