// Graphs that between them reach every kernel of the CUDA back end, and every one of its fusions.
#pragma once

#include "plan/traced_graph.h"
#include "weft/autodiff.h"

namespace weft::test {

struct GpuCase {
  std::string name;
  std::vector<Shape> shapes;
  GraphFunction function;
  /// Words that the names or details of the optimised launches must hold.
  std::vector<std::string> launches = {};
  /// If set, the most launches that there may be.
  std::size_t most_launches = 0;
  /// Whether it is also run in tf32 and bf16.
  bool has_products = false;
  /// Too large for the scalar reference, so the CPU back end takes its place.
  bool is_large = false;
  /// Words that the launches must hold in bf16.
  std::vector<std::string> bf16_launches = {};

  Tensors inputs(int seed = 0) const;
};

/// The gradient for each input, then the result. Each element of that has a weight of its own.
GraphFunction with_gradients(const TensorsFunction& function);

/// Those for attention, long rows, column sums and mixed precision. `gpu_cases` has them too.
std::vector<GpuCase> training_cases();
const std::vector<GpuCase>& gpu_cases();

}  // namespace weft::test
