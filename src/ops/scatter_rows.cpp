#include "ops/scatter_rows.h"

#include "ops/primitives.h"
#include "weft/ops/math.h"
#include "weft/ops/shape.h"

namespace weft {

Tensor scatter_rows(const Check& check, ScatterOp op, const Tensor& base, const Tensor& positions,
                    const Tensor& updates) {
  const DType dtype = base.dtype();
  if (dtype == DType::Complex64 && (op == ScatterOp::Assign || op == ScatterOp::Add))
    return prim::as_complex(scatter_rows(check, op, prim::as_pairs(base), positions, prim::as_pairs(updates)));
  if (dtype == DType::Bool && op != ScatterOp::Assign)
    return cast(scatter_rows(check, op, cast(base, DType::Int32), positions, cast(updates, DType::Int32)), dtype);
  check(op == ScatterOp::Assign || is_floating(dtype) || is_integer(dtype), "{} tensors are not supported", dtype);

  const std::int64_t rows = base.dim(0), count = positions.size(), inner = base.shape().drop_first(1).elements();
  const Tensor target = prim::reshape(base, {1, 1, rows, inner}), source = prim::reshape(updates, {1, 1, count, inner});
  if (dtype != DType::String)
    return prim::reshape(prim::scatter(op, target, prim::reshape(positions, {1, count}), source), base.shape());
  // Strings cannot be scattered, but the numbers of their rows can.
  const Tensor origins = scatter_rows(check, op, prim::iota(rows), positions, prim::iota(count) + rows);
  return prim::reshape(prim::gather(concat({target, source}, 2), prim::reshape(origins, {1, rows})), base.shape());
}

}  // namespace weft
