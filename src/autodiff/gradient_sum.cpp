#include "autodiff/gradient_sum.h"

#include <algorithm>

#include "ops/primitives.h"
#include "weft/ops/creation.h"
#include "weft/ops/linalg.h"
#include "weft/ops/math.h"

namespace weft::autodiff {
namespace {

/// With fewer products, copying their operands together costs more than it saves.
constexpr std::size_t kProductsWorthJoining = 3;

/// The one axis along which a contiguous slice is shorter than the whole, or -1 if there is not exactly one.
int cut_axis(const Shape& part, const SliceAttrs& slice, const Shape& whole) {
  int cut = -1;
  for (int axis = 0; axis < whole.rank(); ++axis) {
    if (slice.step[axis] != 1 && part[axis] > 1) return -1;
    if (part[axis] == whole[axis]) continue;
    if (cut >= 0) return -1;
    cut = axis;
  }
  return cut;
}

}  // namespace

void GradientSum::add(const Tensor& gradient) { total_ = total_.defined() ? total_ + gradient : gradient; }

Tensor GradientSum::take(const TensorType& type) {
  if (!slices_.empty()) join_slices(type);
  if (!lefts_.empty()) join_products();
  // A rule may have computed in a wider type.
  return total_.defined() ? cast(std::exchange(total_, {}), type.dtype) : Tensor();
}

void GradientSum::join_slices(const TensorType& type) {
  std::vector<std::vector<Part>> by_axis(type.shape.size());
  for (Part& part : std::exchange(slices_, {})) {
    const int axis = cut_axis(part.gradient.shape(), part.slice, type.shape);
    if (axis < 0) {
      add_padded(part, type);
    } else {
      by_axis[axis].push_back(std::move(part));
    }
  }
  for (int axis = 0; axis < type.shape.rank(); ++axis) {
    std::vector<Part> parts = std::move(by_axis[axis]);
    std::stable_sort(parts.begin(), parts.end(),
                     [axis](const Part& a, const Part& b) { return a.slice.begin[axis] < b.slice.begin[axis]; });
    while (parts.size() > 1) parts = join_along(axis, std::move(parts), type);
    if (!parts.empty()) add_padded(parts[0], type);
  }
}

std::vector<GradientSum::Part> GradientSum::join_along(int axis, std::vector<Part> parts, const TensorType& type) {
  Tensors pieces;
  std::vector<Part> overlapping;
  std::int64_t end = 0;
  const auto skip_to = [&](std::int64_t position) {
    if (position > end) pieces.push_back(zeros(type.shape.with(axis, position - end), type.dtype));
  };
  for (Part& part : parts) {
    const std::int64_t begin = part.slice.begin[axis];
    const std::int64_t length = part.gradient.dim(axis);
    if (begin >= end) {
      skip_to(begin);
      pieces.push_back(part.gradient);
      end = begin + length;
    } else if (begin + length == end && length == pieces.back().dim(axis)) {
      pieces.back() += part.gradient;
    } else {
      overlapping.push_back(std::move(part));
    }
  }
  skip_to(type.shape[axis]);
  add(prim::concat(pieces, axis));
  return overlapping;
}

void GradientSum::add_padded(const Part& part, const TensorType& type) {
  // A slice that keeps every element only reverses axes, and so undoes itself.
  add(part.gradient.shape() == type.shape
          ? prim::slice(part.gradient, type.shape, part.slice)
          : prim::pad(part.gradient, zeros({}, type.dtype), type.shape, {part.slice.begin, part.slice.step}));
}

void GradientSum::join_products() {
  Tensors lefts = std::exchange(lefts_, {});
  Tensors rights = std::exchange(rights_, {});
  if (lefts.size() < kProductsWorthJoining) {
    for (std::size_t i = 0; i < lefts.size(); ++i) add(matmul(lefts[i], rights[i], true));
    return;
  }
  // Back in the order of the forward pass, this Concat equals the one that a recurrent layer's backward pass makes of
  // the same gradients, so the plan merges the two.
  std::reverse(lefts.begin(), lefts.end());
  std::reverse(rights.begin(), rights.end());
  add(matmul(prim::concat(lefts, 0), prim::concat(rights, 0), true));
}

}  // namespace weft::autodiff
