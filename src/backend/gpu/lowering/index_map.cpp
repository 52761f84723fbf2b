#include "backend/gpu/lowering/index_map.h"

namespace weft::gpu {

IndexMap::IndexMap(const Shape& sizes, const Ints& steps, std::int64_t offset) : offset(offset) {
  for (int axis = 0; axis < sizes.rank(); ++axis) {
    if (sizes[axis] == 1) continue;
    if (!strides.empty() && strides.back() == steps[axis] * sizes[axis]) {
      shape.back() *= sizes[axis];
      strides.back() = steps[axis];
    } else {
      shape.push_back(sizes[axis]);
      strides.push_back(steps[axis]);
    }
  }
}

bool IndexMap::keeps_runs(int width) const {
  const auto aligned = [&](std::int64_t step) { return step % width == 0; };
  return width == 1 || (shape.rank() > 0 && strides.back() == 1 && aligned(shape.back()) && aligned(offset) &&
                        std::all_of(strides.begin(), strides.end() - 1, aligned));
}

bool IndexMap::keeps_rows(std::int64_t rows, std::int64_t count) const {
  if (count % rows != 0 || shape.elements() % rows != 0) return false;
  std::int64_t lowest = offset;
  std::int64_t highest = offset;
  std::int64_t left = shape.elements() / rows;
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    const std::int64_t inside = std::min(left, shape[axis]);
    if (left % inside != 0 || shape[axis] % inside != 0) return false;
    (strides[axis] < 0 ? lowest : highest) += (inside - 1) * strides[axis];
    left /= inside;
    if (inside < shape[axis] && (axis > 0 || strides[axis] * inside != count / rows)) return false;
  }
  return lowest >= 0 && highest < count / rows;
}

std::optional<IndexMap> IndexMap::inverse(std::int64_t count) const {
  if (offset != 0 || shape.elements() != count) return std::nullopt;
  const Ints positions = contiguous_strides(shape);
  Shape sizes;
  Ints steps;
  while (sizes.size() < shape.size()) {
    const auto axis = std::find(strides.begin(), strides.end(), sizes.elements()) - strides.begin();
    if (axis == shape.rank()) return std::nullopt;
    sizes.insert(0, shape[axis]);
    steps.insert(0, positions[axis]);
  }
  return IndexMap(sizes, steps);
}

}  // namespace weft::gpu
