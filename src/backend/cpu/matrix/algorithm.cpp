#include "backend/cpu/matrix/algorithm.h"

#include <algorithm>

namespace weft::cpu {

BufferPtr constant_weights(const KernelSpec& spec) {
  return spec.options.optimize ? spec.graph()[spec.step.inputs[1]].constant : nullptr;
}

Index checked_floats(const Shape& sizes) { return static_cast<Index>(TensorType{sizes}.bytes() / sizeof(float)); }

Index useful_threads(double multiply_adds, int threads) {
  constexpr double kLeastPerThread = 100'000;  // About two microseconds.
  return static_cast<Index>(std::clamp<double>(multiply_adds / kLeastPerThread, 1, threads));
}

}  // namespace weft::cpu
