// Instructions for the ops that have no vector form, such as atan2 and integer division. They go element by element.
#pragma once

#include "backend/cpu/elementwise/vector_ops.h"

namespace weft::cpu {

OpFunction scalar_unary_op(DType dtype);
OpFunction scalar_binary_op(DType dtype);

}  // namespace weft::cpu
