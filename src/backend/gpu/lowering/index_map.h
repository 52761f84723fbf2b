#pragma once

#include <optional>

#include "core/tensor_type.h"

namespace weft::gpu {

/// Takes a row-major position in `shape` to `offset + i * strides[0] + j * strides[1] + ...`.
struct IndexMap {
  /// Axes of size 1 are dropped, and neighbouring axes whose strides continue each other are merged.
  IndexMap(const Shape& shape, const Ints& strides, std::int64_t offset = 0);
  static IndexMap dense(std::int64_t count) { return {{count}, 1}; }

  Shape shape;
  Ints strides;
  std::int64_t offset;

  bool is_identity() const { return offset == 0 && (shape.rank() == 0 || strides == Ints{1}); }
  /// Whether each aligned run of `width` positions goes to a contiguous, aligned run, so that it can be loaded as a
  /// vector.
  bool keeps_runs(int width) const;
  /// Whether each aligned run of `width` positions goes to a single place.
  bool repeats_over(int width) const { return shape.rank() == 0 || (strides.back() == 0 && shape.back() % width == 0); }
  /// Whether, with both sides cut into `rows` equal parts, each part goes to the same part of an array of `count`.
  bool keeps_rows(std::int64_t rows, std::int64_t count) const;
  /// If this only reorders an array of `count` elements: the map that undoes it.
  std::optional<IndexMap> inverse(std::int64_t count) const;

  bool operator==(const IndexMap&) const = default;
};

}  // namespace weft::gpu
