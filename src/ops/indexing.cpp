#include "weft/ops/indexing.h"

#include "ops/arguments.h"
#include "ops/index_check.h"
#include "ops/primitives.h"
#include "ops/scatter_rows.h"
#include "weft/ops/creation.h"
#include "weft/ops/logic.h"
#include "weft/ops/math.h"
#include "weft/ops/reduce.h"
#include "weft/ops/shape.h"

namespace weft {
namespace {

/// Turns coordinates [..., k] into row-major positions [...] among `sizes`, with -1 for those that lie outside.
Tensor flat_positions(const Check& check, const Tensor& coordinates, const Shape& sizes) {
  if (sizes.rank() == 1) return prim::reshape(coordinates, coordinates.shape().drop_last(1));
  checked_int32(check, sizes.elements());
  const Tensor inside = all(logical_and(coordinates >= 0, coordinates < int_vector(check, sizes)), -1);
  return where(inside, sum(coordinates * int_vector(check, contiguous_strides(sizes)), -1), -1);
}

/// How many leading axes of `shape` the coordinates address.
int coordinate_count(const Check& check, const Tensor& indices, const Shape& shape) {
  require_integers(check, "indices", indices);
  require_min_rank(check, "indices", indices, 1);
  check(indices.dim(-1) <= shape.rank(), "indices {} hold more coordinates than {} has axes", indices.shape(), shape);
  return static_cast<int>(indices.dim(-1));
}

Tensor merge_leading_axes(const Tensor& x, int count) {
  return prim::reshape(x, Shape{x.shape().slice(0, count).elements()}.append(x.shape().drop_first(count)));
}

Tensor scatter_at(const Check& check, ScatterOp op, const Tensor& x, const Tensor& indices, const Tensor& updates) {
  // A vector of indices holds one coordinate for each update.
  const Tensor coordinates = indices.rank() == 1 ? expand_dims(indices, 1) : indices;
  const int depth = coordinate_count(check, coordinates, x.shape());
  const Shape expected = coordinates.shape().drop_last(1).append(x.shape().drop_first(depth));
  check(updates.shape() == expected, "indices {} into {} need updates of shape {}, got {}", indices.shape(), x.shape(),
        expected, updates.shape());
  const DType dtype = common_dtype(check, x.dtype(), updates.dtype());
  const Shape sizes = x.shape().slice(0, depth);
  const Tensor positions = flat_positions(check, in_range(check, coordinates, sizes), sizes);
  const Tensor rows = merge_leading_axes(cast(x, dtype), depth);
  return prim::reshape(scatter_rows(check, op, rows, positions, cast(updates, dtype)), x.shape());
}

}  // namespace

Tensor gather(const Tensor& x, const Tensor& indices, int axis, int batch_dims, OutOfRange out_of_range) {
  const Check check{"gather"};
  axis = check.axis(axis, x.rank());
  const int shared = batch_dims < 0 ? batch_dims + indices.rank() : batch_dims;
  check(shared >= 0 && shared <= indices.rank() && shared <= axis, "batch_dims {} does not fit axis {} and indices {}",
        batch_dims, axis, indices.shape());
  const Shape batch = x.shape().slice(0, shared), picks = indices.shape().drop_first(shared);
  check(batch == indices.shape().slice(0, shared), "the first {} axes of x {} and indices {} must be equal", shared,
        x.shape(), indices.shape());
  const Tensor rows =
      out_of_range == OutOfRange::Throw ? in_range(check, indices, x.dim(axis)) : as_indices(check, "indices", indices);

  const Shape inner = x.shape().drop_first(axis + 1);
  const Shape view = {batch.elements(), x.shape().slice(shared, axis).elements(), x.dim(axis), inner.elements()};
  const Tensor picked = prim::gather(prim::reshape(x, view), prim::reshape(rows, {view[0], picks.elements()}));
  return prim::reshape(picked, x.shape().slice(0, axis).append(picks).append(inner));
}

Tensor gather_nd(const Tensor& x, const Tensor& indices, OutOfRange out_of_range) {
  const Check check{"gather_nd"};
  const int depth = coordinate_count(check, indices, x.shape());
  const Shape sizes = x.shape().slice(0, depth);
  const Tensor coordinates =
      out_of_range == OutOfRange::Throw ? in_range(check, indices, sizes) : as_indices(check, "indices", indices);
  return gather(merge_leading_axes(x, depth), flat_positions(check, coordinates, sizes), 0, 0, OutOfRange::Zero);
}

Tensor take_along_axis(const Tensor& x, const Tensor& indices, int axis, OutOfRange out_of_range) {
  const Check check{"take_along_axis"};
  require_rank(check, "indices", indices, x.rank());
  axis = check.axis(axis, x.rank());
  const Shape others = check.broadcast(x.shape().with(axis, 1), indices.shape().with(axis, 1));
  const Tensor source = prim::broadcast(x, others.with(axis, x.dim(axis)));
  const std::int64_t size = x.dim(axis);
  const Tensor given =
      out_of_range == OutOfRange::Throw ? in_range(check, indices, size, -size) : as_indices(check, "indices", indices);
  const Tensor positions = where(given < 0, given + size, given);
  const Shape shape = others.with(axis, indices.dim(axis));
  // Where the indices do not vary after the axis, whole slices move at once.
  if (indices.shape().drop_first(axis + 1).elements() == 1) {
    const Tensor picks = prim::reshape(positions, indices.shape().slice(0, axis + 1));
    return gather(source, prim::broadcast(picks, shape.slice(0, axis + 1)), axis, axis, OutOfRange::Zero);
  }
  const Tensor picks = move_axis(prim::broadcast(positions, shape), axis, -1);
  return move_axis(gather(move_axis(source, axis, -1), picks, -1, -1, OutOfRange::Zero), -1, axis);
}

Tensor reverse_sequence(const Tensor& x, const Tensor& lengths, int sequence_axis, int batch_axis) {
  const Check check{"reverse_sequence"};
  sequence_axis = check.axis(sequence_axis, x.rank());
  batch_axis = check.axis(batch_axis, x.rank());
  check(sequence_axis != batch_axis, "the sequence and batch axes are both {}", batch_axis);
  require_rank(check, "lengths", lengths, 1);
  check(lengths.size() == x.dim(batch_axis), "got {} lengths for axis {} of {}", lengths.size(), batch_axis, x.shape());
  const Tensor checked = in_range(check, lengths, x.dim(sequence_axis) + 1, 0, "length");
  const Tensor steps = prim::iota(x.dim(sequence_axis), sequence_axis, x.rank());
  const Tensor ends = prim::reshape(checked, Shape(Ints::filled(x.rank(), 1)).with(batch_axis, lengths.size()));
  return take_along_axis(x, where(steps < ends, ends - 1 - steps, steps), sequence_axis, OutOfRange::Zero);
}

Tensor scatter_nd(const Tensor& indices, const Tensor& updates, const Shape& shape) {
  const Check check{"scatter_nd"};
  require_sizes(check, shape);
  return scatter_at(check, ScatterOp::Add, zeros(shape, updates.dtype()), indices, updates);
}

Tensor tensor_scatter_update(const Tensor& x, const Tensor& indices, const Tensor& updates) {
  return scatter_at({"tensor_scatter_update"}, ScatterOp::Assign, x, indices, updates);
}

Tensor tensor_scatter_add(const Tensor& x, const Tensor& indices, const Tensor& updates) {
  return scatter_at({"tensor_scatter_add"}, ScatterOp::Add, x, indices, updates);
}

Tensor tensor_scatter_max(const Tensor& x, const Tensor& indices, const Tensor& updates) {
  return scatter_at({"tensor_scatter_max"}, ScatterOp::Max, x, indices, updates);
}

Tensor tensor_scatter_min(const Tensor& x, const Tensor& indices, const Tensor& updates) {
  return scatter_at({"tensor_scatter_min"}, ScatterOp::Min, x, indices, updates);
}

Tensor update_slice(const Tensor& x, const Tensor& update, int axis, const Tensor& offset) {
  const Check check{"update_slice"};
  axis = check.axis(axis, x.rank());
  check(x.dtype() != DType::String && x.dtype() != DType::Complex64, "x cannot be {}", x.dtype());
  check(update.dtype() == x.dtype() && update.rank() == x.rank() && update.dim(axis) <= x.dim(axis) &&
            update.shape().with(axis, x.dim(axis)) == x.shape(),
        "an update of {} does not fit {} along axis {}", to_string(type_of(update)), to_string(type_of(x)), axis);
  check(offset.rank() == 0 && is_integer(offset.dtype()), "the offset must be an integer scalar, got {}",
        to_string(type_of(offset)));
  const std::int64_t rows = update.dim(axis);
  const Tensor positions = prim::iota(rows, 1, 2) + in_range(check, offset, x.dim(axis) - rows + 1, 0, "the offset");
  const Shape view{1, x.shape().slice(0, axis).elements(), x.dim(axis), x.shape().drop_first(axis + 1).elements()};
  return prim::reshape(
      prim::scatter(ScatterOp::Assign, prim::reshape(x, view), positions, prim::reshape(update, view.with(2, rows))),
      x.shape());
}

Tensor sparse_to_dense(const Tensor& indices, const Tensor& values, const Shape& shape, const Tensor& default_value) {
  const Check check{"sparse_to_dense"};
  require_sizes(check, shape);
  const Tensor coordinates = indices.rank() < 2 ? prim::reshape(indices, {indices.size(), 1}) : indices;
  require_rank(check, "indices", coordinates, 2);
  check(coordinates.dim(1) == shape.rank(), "indices {} do not match the rank of {}", indices.shape(), shape);
  const Tensor base = fill(shape, as_scalar(check, "the default value", default_value, values.dtype()));
  return scatter_at(check, ScatterOp::Assign, base, coordinates,
                    values.rank() == 0 ? fill({coordinates.dim(0)}, values) : values);
}

Tensor where_indices(const Tensor& condition) {
  const Check check{"where_indices"};
  const Tensor mask = cast(as_real(check, condition), DType::Bool);
  const std::span<const bool> chosen = mask.data<bool>();
  const Shape shape = {std::count(chosen.begin(), chosen.end(), true), mask.rank()};
  const Ints strides = contiguous_strides(mask.shape());
  std::int64_t position = -1;
  return generate<std::int32_t>(shape, [&](std::int64_t i) {
    const std::int64_t axis = i % shape[1];
    if (axis == 0) position = std::find(chosen.begin() + position + 1, chosen.end(), true) - chosen.begin();
    return checked_int32(check, position / strides[axis] % mask.shape()[axis]);
  });
}

Tensor boolean_mask(const Tensor& x, const Tensor& mask, int axis) {
  const Check check{"boolean_mask"};
  require_dtype(check, "the mask", mask, DType::Bool);
  require_min_rank(check, "the mask", mask, 1);
  axis = check.axis(axis, x.rank());
  const int end = axis + mask.rank();
  check(end <= x.rank() && x.shape().slice(axis, end) == mask.shape(), "mask {} does not match {} from axis {}",
        mask.shape(), x.shape(), axis);
  const Shape merged = x.shape().slice(0, axis).append(mask.size()).append(x.shape().drop_first(end));
  return gather(prim::reshape(x, merged), flatten(where_indices(flatten(mask))), axis, 0, OutOfRange::Zero);
}

}  // namespace weft
