#include "backend/cpu/elementwise/region_layout.h"

#include <algorithm>

namespace weft::cpu {

RegionLayout::RegionLayout(const plan::Region& region, bool keep_last_axis) : loads(region.loads.size()) {
  const Shape& shape = region.shape;
  int axis = shape.rank() - 1;
  for (; axis >= 0 && !(keep_last_axis && axis < shape.rank() - 1); --axis) {
    if (shape[axis] == 1) continue;
    bool merges = true;
    for (std::size_t i = 0; i < loads.size(); ++i) {
      if (columns == 1) loads[i].column_stride = region.loads[i].strides[axis];
      merges &= region.loads[i].strides[axis] == loads[i].column_stride * columns;
    }
    if (!merges) break;
    columns *= shape[axis];
  }
  rows = shape.elements() / columns;

  for (std::size_t i = 0; i < loads.size(); ++i) {
    LoadLayout& load = loads[i];
    load.offset = region.loads[i].offset;
    if (columns == 1) load.column_stride = 1;
    for (int outer = axis; outer >= 0; --outer) {
      const std::int64_t stride = region.loads[i].strides[outer];
      if (shape[outer] == 1) continue;
      if (!load.row_sizes.empty() && stride == load.row_strides.back() * load.row_sizes.back()) {
        load.row_sizes.back() *= shape[outer];
      } else {
        load.row_sizes.push_back(shape[outer]);
        load.row_strides.push_back(stride);
      }
    }
    if (load.row_sizes.empty()) {
      load.row_sizes.push_back(1);
      load.row_strides.push_back(columns);
    }
  }
}

bool is_contiguous(const plan::Load& load, const Shape& shape) {
  std::int64_t expected = 1;
  for (int axis = shape.rank() - 1; axis >= 0; expected *= shape[axis--]) {
    if (shape[axis] != 1 && load.strides[axis] != expected) return false;
  }
  return true;
}

bool is_uniform(const plan::Load& load, const Shape& shape) {
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] != 1 && load.strides[axis] != 0) return false;
  }
  return true;
}

}  // namespace weft::cpu
