#pragma once

#include <cstdint>

namespace weft {

/// Bounds on what weft accepts. Input past one is refused with an error that names the limit.
struct Limits {
  /// One file that is read whole, or one download.
  std::int64_t file_bytes = std::int64_t{16} << 30;
  /// Nesting of JSON values, protobuf messages, models and function calls.
  std::int64_t nesting = 200;
  /// Nodes or layers in a model file.
  std::int64_t model_nodes = 2'000'000;
  std::int64_t tensor_bytes = std::int64_t{8} << 30;
  /// Width times height, summed over the frames of a decoded image.
  std::int64_t image_pixels = std::int64_t{1} << 28;
  /// Iterations of one loop in a graph model.
  std::int64_t loop_iterations = 10'000'000;
};

Limits limits();
void set_limits(const Limits& limits);

}  // namespace weft
