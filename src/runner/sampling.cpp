#include "runner/sampling.h"

#include "ops/arguments.h"
#include "weft/ops.h"

namespace weft::runner {

SampleTaps linear_taps(const Tensor& positions) {
  const Tensor low = floor(positions), fraction = positions - low;
  return {{cast(low, DType::Int32), 1 - fraction}, {cast(low + 1, DType::Int32), fraction}};
}

Tensor sample(const Tensor& images, const std::vector<SampleTaps>& axes) {
  const Shape sizes = images.shape().drop_first(1).drop_last(1);
  const Tensor pixels = reshape(images, {images.dim(0), checked_int32({}, sizes.elements()), images.dim(-1)});
  // Row-major positions among the axes so far, which are negative outside the image.
  SampleTaps corners = {{0, 1.0F}};
  for (int axis = 0; axis < sizes.rank(); ++axis) {
    SampleTaps next;
    for (const auto& [index, weight] : axes[axis]) {
      const Tensor inside = logical_and(index >= 0, index < sizes[axis]);
      for (const SampleTap& corner : corners) {
        next.push_back({where(inside, corner.index * sizes[axis] + index, -1), corner.weight * weight});
      }
    }
    corners = std::move(next);
  }
  Tensors terms;
  for (const auto& [index, weight] : corners) {
    terms.push_back(gather(pixels, index, 1, 1, OutOfRange::Zero) * expand_dims(weight, -1));
  }
  return add_n(terms);
}

}  // namespace weft::runner
