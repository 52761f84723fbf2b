// Functions that are too rare to have kernels. They run on the host in double precision, with no gradient.
#pragma once

#include <string_view>

#include "weft/tensor.h"

namespace weft {

/// By the name of TensorFlow's op, such as "Lgamma", or "Gcd". The operands broadcast. The result is float64 if the
/// first is, and else float32.
Tensor special_function(std::string_view name, const Tensors& operands);

}  // namespace weft
