#include "backend/cpu/gemm/algorithm.h"

#include <algorithm>

namespace weft::cpu {

AlgorithmOptions staged_options(const AlgorithmOptions& options, const Fingerprint& arrangement) {
  AlgorithmOptions staged = options;
  if (options.is_prepared) {
    staged.is_prepared = [&options, arrangement](Fingerprint layout) {
      return options.is_prepared(layout.add(arrangement));
    };
  }
  return staged;
}

Fingerprint layout_of(std::string_view name, std::initializer_list<Index> sizes) {
  return Fingerprint::start().add_bytes(name.data(), name.size()).add(std::span(sizes.begin(), sizes.size()));
}

BufferPtr constant_weights(const KernelSpec& spec) {
  return spec.options.optimize ? spec.graph()[spec.step.inputs[1]].constant : nullptr;
}

Index checked_floats(const Shape& sizes) { return static_cast<Index>(TensorType{sizes}.bytes() / sizeof(float)); }

Index useful_threads(double multiply_adds, int threads) {
  constexpr double kLeastPerThread = 100'000;  // About two microseconds.
  return static_cast<Index>(std::clamp<double>(multiply_adds / kLeastPerThread, 1, threads));
}

}  // namespace weft::cpu
