// One builder for each primitive: it works out the output type, and records. Nothing here checks its arguments, which
// must be as core/primitive.h describes. Where `convert`, `reshape`, `transpose`, `broadcast`, `slice`, `pad` or
// `reduce` would change nothing, it returns `x` itself.
#pragma once

#include <span>

#include "core/primitive.h"
#include "weft/tensor.h"

namespace weft::prim {

/// int32 [count]: 0, 1, ...
Tensor iota(std::int64_t count);
/// `iota` along one axis of a shape of `rank`, whose other sizes are 1.
Tensor iota(std::int64_t count, int axis, int rank);

Tensor unary(const Tensor& x, UnaryOp op, float alpha = 0, float beta = 0);
Tensor binary(BinaryOp op, const Tensor& a, const Tensor& b);
Tensor compare(CompareOp op, const Tensor& a, const Tensor& b);
Tensor select(const Tensor& condition, const Tensor& a, const Tensor& b);
Tensor convert(const Tensor& x, DType dtype);

Tensor reshape(const Tensor& x, const Shape& shape);
/// complex64 [...] as float32 [..., 2], and back.
Tensor as_pairs(const Tensor& x);
Tensor as_complex(const Tensor& pairs);
/// This records a Reshape where only axes of size 1 move.
Tensor transpose(const Tensor& x, const Ints& permutation);
Tensor broadcast(const Tensor& x, const Shape& shape);
Tensor slice(const Tensor& x, const Shape& shape, const SliceAttrs& attrs);
Tensor pad(const Tensor& x, const Tensor& fill, const Shape& shape, const PadAttrs& attrs);
Tensor concat(std::span<const Tensor> tensors, int axis);

Tensor gather(const Tensor& x, const Tensor& indices);
Tensor scatter(ScatterOp op, const Tensor& base, const Tensor& indices, const Tensor& updates);

/// Reduced axes stay, with size 1.
Tensor reduce(ReduceOp op, const Tensor& x, const Ints& axes);
/// Undoes broadcasting: sums `x` down to `shape`.
Tensor sum_to(const Tensor& x, const Shape& shape);

/// The permutation that undoes this one.
Ints inverse_permutation(const Ints& permutation);

}  // namespace weft::prim
