// A region's positions as the rows and columns of a matrix, and where each load finds them.
#pragma once

#include <cstdint>
#include <vector>

#include "plan/schedule.h"

namespace weft::cpu {

struct LoadLayout {
  std::int64_t offset = 0;
  std::int64_t column_stride = 0;
  /// The axes that make up the rows, innermost first. Neighbours are merged if one stride covers both. Never empty.
  Ints row_sizes;
  Ints row_strides;

  std::int64_t row_offset(std::int64_t row) const {
    const std::size_t last = row_sizes.size() - 1;
    std::int64_t result = offset;
    for (std::size_t axis = 0; axis < last; ++axis) {
      result += row % row_sizes[axis] * row_strides[axis];
      row /= row_sizes[axis];
    }
    return result + row * row_strides[last];
  }
  /// How many rows, from `row` on, are evenly spaced.
  std::int64_t even_rows(std::int64_t row) const {
    return row_sizes[0] - (row_sizes.size() == 1 ? row : row % row_sizes[0]);
  }
};

struct RegionLayout {
  /// With `keep_last_axis`, the columns are the last axis. Otherwise they are as many of the last axes as every load
  /// can read with a single stride.
  RegionLayout(const plan::Region& region, bool keep_last_axis);

  std::int64_t rows = 1;
  std::int64_t columns = 1;
  std::vector<LoadLayout> loads;
};

/// Whether a load reads consecutive elements, in order.
bool is_contiguous(const plan::Load& load, const Shape& shape);
/// Whether a load reads one element everywhere.
bool is_uniform(const plan::Load& load, const Shape& shape);

}  // namespace weft::cpu
