// Tensors as the `weft_bytes` of the C interface.
#pragma once

#include <string>
#include <string_view>

#include "weft/tensor.h"

namespace weft::capi {

Tensor tensor_from_elements(DType dtype, const Shape& shape, std::string_view bytes);
/// A view of the tensor's own memory or, for strings, of `scratch`.
std::string_view elements_of(const Tensor& tensor, std::string& scratch);

}  // namespace weft::capi
