#include "weft/ops/shape.h"

#include "ops/arguments.h"
#include "ops/primitives.h"
#include "weft/ops/math.h"

namespace weft {

Tensor reshape(const Tensor& x, const Shape& shape) {
  return prim::reshape(x, Check{"reshape"}.resolve(shape, x.size()));
}

Tensor flatten(const Tensor& x) { return prim::reshape(x, {x.size()}); }

Tensor expand_dims(const Tensor& x, int axis) {
  Shape shape = x.shape();
  shape.insert(Check{"expand_dims"}.axis(axis, x.rank() + 1), 1);
  return prim::reshape(x, shape);
}

Tensor squeeze(const Tensor& x, const Ints& axes) {
  const Check check{"squeeze"};
  const Ints chosen = resolve_axes(check, axes, x.rank());
  Shape shape;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const bool is_chosen = std::binary_search(chosen.begin(), chosen.end(), axis);
    if (is_chosen && x.dim(axis) == 1) continue;
    check(!is_chosen || axes.empty(), "axis {} of {} does not have size 1", axis, x.shape());
    shape.push_back(x.dim(axis));
  }
  return prim::reshape(x, shape);
}

Tensor ensure_shape(const Tensor& x, const Shape& shape) {
  const auto matches = [](std::int64_t wanted, std::int64_t size) { return wanted == -1 || wanted == size; };
  Check{"ensure_shape"}(std::equal(shape.begin(), shape.end(), x.shape().begin(), x.shape().end(), matches),
                        "expected shape {}, got {}", shape, x.shape());
  return x;
}

Tensor transpose(const Tensor& x, const Ints& permutation) {
  const Check check{"transpose"};
  check(permutation.empty() ||
            (permutation.size() == x.rank() && resolve_axes(check, permutation, x.rank()).size() == x.rank()),
        "{} is not a permutation of the axes of {}", permutation, x.shape());
  Ints order;
  for (int axis = 0; axis < x.rank(); ++axis)
    order.push_back(permutation.empty() ? x.rank() - 1 - axis : check.axis(permutation[axis], x.rank()));
  return prim::transpose(x, order);
}

Tensor swap_axes(const Tensor& x, int a, int b) {
  const Check check{"swap_axes"};
  Ints order = Ints::sequence(x.rank());
  std::swap(order[check.axis(a, x.rank())], order[check.axis(b, x.rank())]);
  return prim::transpose(x, order);
}

Tensor move_axis(const Tensor& x, int from, int to) {
  const Check check{"move_axis"};
  const int source = check.axis(from, x.rank());
  Ints order = Ints::sequence(x.rank());
  order.erase(source);
  order.insert(check.axis(to, x.rank()), source);
  return prim::transpose(x, order);
}

Tensor broadcast_to(const Tensor& x, const Shape& shape) {
  const Check check{"broadcast_to"};
  require_sizes(check, shape);
  check(check.broadcast(x.shape(), shape) == shape, "cannot broadcast {} to {}", x.shape(), shape);
  return prim::broadcast(x, shape);
}

Shape broadcast_args(const Shape& a, const Shape& b) { return Check{"broadcast_args"}.broadcast(a, b); }

Tensor tile(const Tensor& x, const Ints& repeats) {
  const Check check{"tile"};
  check(repeats.size() == x.rank(), "repeats {} must have an entry for each axis of {}", repeats, x.shape());
  // Each repeated axis gets a new axis before it, to broadcast along.
  Shape source, target, shape;
  for (int axis = 0; axis < x.rank(); ++axis) {
    check(repeats[axis] >= 0, "repeats {} must not be negative", repeats);
    shape.push_back(checked_product(check, x.dim(axis), repeats[axis]));
    if (repeats[axis] != 1) {
      source.push_back(1);
      target.push_back(repeats[axis]);
    }
    if (x.dim(axis) != 1) {
      source.push_back(x.dim(axis));
      target.push_back(x.dim(axis));
    }
  }
  if (shape == x.shape()) return x;
  return prim::reshape(prim::broadcast(prim::reshape(x, source), target), shape);
}

Tensor repeat(const Tensor& x, std::int64_t count, int axis) {
  const Check check{"repeat"};
  check(count >= 0, "count must not be negative, got {}", count);
  axis = check.axis(axis, x.rank());
  const Tensor spread = expand_dims(x, axis + 1);
  return prim::reshape(prim::broadcast(spread, spread.shape().with(axis + 1, count)),
                       x.shape().with(axis, checked_product(check, x.dim(axis), count)));
}

Tensor concat(const Tensors& tensors, int axis) {
  const Check check{"concat"};
  check(!tensors.empty(), "needs at least one tensor");
  if (tensors.size() == 1) return tensors[0];
  const Shape& first = tensors[0].shape();
  axis = check.axis(axis, first.rank());
  DType dtype = tensors[0].dtype();
  std::int64_t length = 0;
  for (const Tensor& part : tensors) {
    check(part.rank() == first.rank() && part.shape().with(axis, first[axis]) == first,
          "shapes {} and {} must be equal off axis {}", first, part.shape(), axis);
    dtype = common_dtype(check, dtype, part.dtype());
    length = checked_sum(check, length, part.dim(axis));
  }
  Tensors parts;
  parts.reserve(tensors.size());
  for (const Tensor& part : tensors) parts.push_back(cast(part, dtype));
  return prim::concat(parts, axis);
}

Tensor stack(const Tensors& tensors, int axis) {
  const Check check{"stack"};
  check(!tensors.empty(), "needs at least one tensor");
  axis = check.axis(axis, tensors[0].rank() + 1);
  Tensors parts;
  parts.reserve(tensors.size());
  for (const Tensor& part : tensors) {
    require_same_shape(check, tensors[0], part);
    parts.push_back(expand_dims(part, axis));
  }
  return concat(parts, axis);
}

}  // namespace weft
