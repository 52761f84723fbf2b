#pragma once

#include <cstddef>

#include "core/dtype_traits.h"
#include "weft/shape.h"

namespace weft {

struct TensorType {
  Shape shape;
  DType dtype = DType::Float32;

  std::int64_t elements() const { return shape.elements(); }
  /// Throws past `limits().tensor_bytes`.
  std::size_t bytes() const;
  bool operator==(const TensorType&) const = default;
};

/// Such as "float32[2,3]".
std::string to_string(const TensorType& type);

/// Row-major strides, in elements.
Ints contiguous_strides(const Shape& shape);
/// The strides that read a row-major array of `shape` as if it were broadcast to `target`: 0 where it repeats.
Ints broadcast_strides(const Shape& shape, const Shape& target);

/// The permutation that transposes each matrix of a batch.
inline Ints last_axes_swapped(std::size_t rank) {
  Ints permutation = Ints::sequence(rank);
  std::swap(permutation[rank - 2], permutation[rank - 1]);
  return permutation;
}

}  // namespace weft
