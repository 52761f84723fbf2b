#include "ops/primitives.h"

#include <limits>

#include "core/check.h"
#include "engine/record.h"

namespace weft::prim {
namespace {

Shape joint_shape(const Shape& a, const Shape& b) {
  if (b.empty() || a == b) return a;
  return Check{"broadcast"}.broadcast(a, b);
}

bool has_unit_steps(const Shape& shape, const Ints& steps) {
  for (int axis = 0; axis < shape.rank(); ++axis)
    if (steps[axis] != 1 && shape[axis] > 1) return false;
  return true;
}

}  // namespace

Tensor iota(std::int64_t count) {
  Check{"range"}(count <= std::numeric_limits<std::int32_t>::max(), "{} positions do not fit in int32", count);
  return record({Prim::Iota, {{count}, DType::Int32}}, {});
}

Tensor iota(std::int64_t count, int axis, int rank) {
  return prim::reshape(iota(count), Shape(Ints::filled(rank, 1)).with(axis, count));
}

Tensor unary(const Tensor& x, UnaryOp op, float alpha, float beta) {
  return record({Prim::Unary, type_of(x), UnaryAttrs{op, alpha, beta}}, {x});
}

Tensor binary(BinaryOp op, const Tensor& a, const Tensor& b) {
  return record({Prim::Binary, {joint_shape(a.shape(), b.shape()), a.dtype()}, op}, {a, b});
}

Tensor compare(CompareOp op, const Tensor& a, const Tensor& b) {
  return record({Prim::Compare, {joint_shape(a.shape(), b.shape()), DType::Bool}, op}, {a, b});
}

Tensor select(const Tensor& condition, const Tensor& a, const Tensor& b) {
  const Shape shape = joint_shape(joint_shape(condition.shape(), a.shape()), b.shape());
  return record({Prim::Select, {shape, a.dtype()}}, {condition, a, b});
}

Tensor convert(const Tensor& x, DType dtype) {
  return x.dtype() == dtype ? x : record({Prim::Cast, {x.shape(), dtype}}, {x});
}

Tensor reshape(const Tensor& x, const Shape& shape) {
  return x.shape() == shape ? x : record({Prim::Reshape, {shape, x.dtype()}}, {x});
}

Tensor as_pairs(const Tensor& x) { return record({Prim::Reshape, {x.shape().append(2), DType::Float32}}, {x}); }

Tensor as_complex(const Tensor& pairs) {
  return record({Prim::Reshape, {pairs.shape().drop_last(1), DType::Complex64}}, {pairs});
}

Tensor transpose(const Tensor& x, const Ints& permutation) {
  Shape shape;
  bool keeps_order = true;
  std::int64_t previous = -1;
  for (const std::int64_t axis : permutation) {
    shape.push_back(x.shape()[axis]);
    if (shape.back() == 1) continue;
    keeps_order = keeps_order && axis > previous;
    previous = axis;
  }
  if (keeps_order) return prim::reshape(x, shape);
  return record({Prim::Transpose, {shape, x.dtype()}, TransposeAttrs{permutation}}, {x});
}

Tensor broadcast(const Tensor& x, const Shape& shape) {
  if (x.size() == shape.elements()) return prim::reshape(x, shape);
  return record({Prim::Broadcast, {shape, x.dtype()}}, {x});
}

Tensor slice(const Tensor& x, const Shape& shape, const SliceAttrs& attrs) {
  if (x.shape() == shape && has_unit_steps(shape, attrs.step)) return x;
  return record({Prim::Slice, {shape, x.dtype()}, attrs}, {x});
}

Tensor pad(const Tensor& x, const Tensor& fill, const Shape& shape, const PadAttrs& attrs) {
  if (x.shape() == shape && has_unit_steps(shape, attrs.step)) return x;
  return record({Prim::Pad, {shape, x.dtype()}, attrs}, {x, fill});
}

Tensor concat(std::span<const Tensor> tensors, int axis) {
  if (tensors.size() == 1) return tensors[0];
  TensorType type = type_of(tensors[0]);
  for (const Tensor& part : tensors.subspan(1)) type.shape[axis] += part.shape()[axis];
  return record({Prim::Concat, type, AxisAttrs{axis}}, tensors);
}

Tensor gather(const Tensor& x, const Tensor& indices) {
  return record({Prim::Gather, {x.shape().with(2, indices.dim(1)), x.dtype()}}, {x, indices});
}

Tensor scatter(ScatterOp op, const Tensor& base, const Tensor& indices, const Tensor& updates) {
  return record({Prim::Scatter, type_of(base), op}, {base, indices, updates});
}

Tensor reduce(ReduceOp op, const Tensor& x, const Ints& axes) {
  Shape shape = x.shape();
  for (const std::int64_t axis : axes) shape[axis] = 1;
  if (shape == x.shape()) return x;
  return record({Prim::Reduce, {shape, x.dtype()}, ReduceAttrs{op, axes}}, {x});
}

Tensor sum_to(const Tensor& x, const Shape& shape) {
  const int added = x.rank() - shape.rank();
  Ints axes;
  for (int axis = 0; axis < x.rank(); ++axis)
    if (x.shape()[axis] != (axis < added ? 1 : shape[axis - added])) axes.push_back(axis);
  if (axes.empty()) return prim::reshape(x, shape);
  if (x.dtype() != DType::Complex64) return prim::reshape(reduce(ReduceOp::Sum, x, axes), shape);
  return prim::reshape(as_complex(reduce(ReduceOp::Sum, as_pairs(x), axes)), shape);
}

Ints inverse_permutation(const Ints& permutation) {
  Ints inverse = permutation;
  for (std::size_t i = 0; i < permutation.size(); ++i) inverse[permutation[i]] = static_cast<std::int64_t>(i);
  return inverse;
}

}  // namespace weft::prim
