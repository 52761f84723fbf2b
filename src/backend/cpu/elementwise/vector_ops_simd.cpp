#include "backend/cpu/elementwise/vector_ops.h"

#include "backend/cpu/simd.h"

namespace weft::cpu {

WEFT_SIMD_TABLE(VectorOps) { return {.lanes = kLanes}; }

}  // namespace weft::cpu
