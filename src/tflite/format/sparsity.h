// TFLite's sparse tensors: axes, which may be cut into blocks, are stored in any order, each dense or compressed.
#pragma once

#include <vector>

#include "tflite/format/flatbuffer.h"
#include "weft/shape.h"

namespace weft::tflite {

class Sparsity {
 public:
  /// Throws unless the table describes a tensor of this shape.
  Sparsity(const Table& table, const Shape& shape);

  std::int64_t stored_elements() const { return stored_elements_; }
  /// Copies each stored element to its row-major place.
  void scatter(const void* stored, void* dense, std::size_t bytes_each) const;

 private:
  struct Level {
    std::int64_t size = 0;
    /// In the dense tensor.
    std::int64_t stride = 0;
    /// Empty for a dense level. Otherwise, entry i of the level above has `indices` from `segments[i]` on.
    std::vector<std::int32_t> segments;
    std::vector<std::int32_t> indices;
  };

  std::vector<Level> levels_;
  std::int64_t stored_elements_ = 1;
};

}  // namespace weft::tflite
