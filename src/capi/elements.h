// Tensors as the `weft_bytes` of the C interface.
#pragma once

#include <string>
#include <string_view>

#include "core/buffer.h"
#include "weft/tensor.h"

namespace weft::capi {

Tensor tensor_from_elements(DType dtype, const Shape& shape, std::string_view bytes);
struct ElementsScratch {
  HostBytes numbers;
  std::string strings;
};

/// Valid while both the tensor and `scratch` stay as they are.
std::string_view elements_of(const Tensor& tensor, ElementsScratch& scratch);

}  // namespace weft::capi
