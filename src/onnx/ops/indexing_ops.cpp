#include <numeric>

#include "core/numbers.h"
#include "onnx/op_call.h"
#include "ops/arguments.h"
#include "ops/index_check.h"
#include "ops/primitives.h"
#include "ops/scatter_rows.h"
#include "weft/ops/creation.h"
#include "weft/ops/indexing.h"
#include "weft/ops/logic.h"
#include "weft/ops/math.h"
#include "weft/ops/reduce.h"
#include "weft/ops/search.h"
#include "weft/ops/shape.h"

namespace weft::onnx {
namespace {

/// As int32 in [0, size). Negative ones count from the end.
Tensor indices_into(const Tensor& indices, std::int64_t size) {
  const Tensor given = in_range({}, indices, size, -size);
  return where(given < 0, given + checked_int32({}, size), given);
}

Tensor gather_op(OpCall& call) {
  const Tensor &x = call[0], &indices = call[1];
  const int axis = call.axis_attr("axis", x.rank());
  if (indices.size() != 1 || !call.is_constant(1)) {
    return gather(x, indices_into(indices, x.dim(axis)), axis, 0, OutOfRange::Zero);
  }
  // One constant index is taken as a slice, which needs no kernel: it becomes the strides of whatever reads it.
  const std::int64_t index = in_range({}, indices, x.dim(axis), -x.dim(axis)).item<std::int32_t>();
  return reshape(slice_axis(x, axis, index < 0 ? index + x.dim(axis) : index, 1),
                 x.shape().slice(0, axis).append(indices.shape()).append(x.shape().drop_first(axis + 1)));
}

Tensor gather_elements_op(OpCall& call) {
  const int axis = call.axis_attr("axis", call[0].rank());
  const Tensor& indices = of_rank(call[1], call[0].rank(), "indices");
  return take_along_axis(slice(call[0], Ints::filled(indices.rank(), 0), indices.shape().with(axis, -1)), indices,
                         axis);
}

/// From coordinates [..., k] to row-major positions [...] among the `k` sizes from axis `first` of `shape` on.
Tensor positions_of_coordinates(const Tensor& coordinates, const Shape& shape, int first) {
  const std::int64_t depth = coordinates.dim(-1);
  if (depth > shape.rank() - first)
    fail("indices {} hold more coordinates than {} has axes", coordinates.shape(), shape);
  const Shape sizes = shape.slice(first, first + static_cast<int>(depth));
  checked_int32({}, sizes.elements());
  const Tensor wrapped =
      where(coordinates < 0, coordinates + cast(int64_tensor(sizes), coordinates.dtype()), coordinates);
  return sum(in_range({}, wrapped, sizes) * int_vector({}, contiguous_strides(sizes)), -1);
}

/// Merges `count` axes, from `first` on, into one.
Tensor with_merged_axes(const Tensor& x, int first, std::int64_t count) {
  const int end = first + static_cast<int>(count);
  return reshape(
      x, x.shape().slice(0, first).append(x.shape().slice(first, end).elements()).append(x.shape().drop_first(end)));
}

Tensor gather_nd_op(OpCall& call) {
  const int batch = call.small_attr("batch_dims");
  if (batch < 0 || batch >= std::min(call[0].rank(), call[1].rank())) {
    fail("batch_dims {} does not fit {} and indices {}", batch, call[0].shape(), call[1].shape());
  }
  const Tensor positions = positions_of_coordinates(call[1], call[0].shape(), batch);
  return gather(with_merged_axes(call[0], batch, call[1].dim(-1)), positions, batch, batch, OutOfRange::Zero);
}

ScatterOp scatter_reduction(const OpCall& call) {
  return call.enum_attr<ScatterOp>("reduction", {{"none", ScatterOp::Assign},
                                                 {"add", ScatterOp::Add},
                                                 {"mul", ScatterOp::Mul},
                                                 {"max", ScatterOp::Max},
                                                 {"min", ScatterOp::Min}});
}

Tensor scatter_nd_op(OpCall& call) {
  const Tensor &x = call[0], &updates = call[2];
  const Tensor positions = positions_of_coordinates(call[1], x.shape(), 0);
  const Tensor rows = with_merged_axes(x, 0, call[1].dim(-1));
  const Shape expected = positions.shape().append(rows.shape().drop_first(1));
  if (updates.shape() != expected) fail("the updates must have shape {}, and have {}", expected, updates.shape());
  return reshape(scatter_rows({}, scatter_reduction(call), rows, positions, cast(updates, x.dtype())), x.shape());
}

Tensor scatter_elements_op(OpCall& call) {
  const Tensor &x = call[0], &indices = of_rank(call[1], x.rank(), "indices"), &updates = call[2];
  const int axis = call.axis_attr("axis", x.rank());
  require_same_shape({}, indices, updates);
  checked_int32({}, x.size());
  const Ints strides = contiguous_strides(x.shape());
  Tensor positions = indices_into(indices, x.dim(axis)) * checked_int32({}, strides[axis]);
  for (int other = 0; other < x.rank(); ++other) {
    if (other == axis) continue;
    if (indices.dim(other) > x.dim(other)) fail("indices {} reach outside {}", indices.shape(), x.shape());
    positions += prim::iota(indices.dim(other), other, x.rank()) * checked_int32({}, strides[other]);
  }
  return reshape(scatter_rows({}, scatter_reduction(call), flatten(x), positions, cast(updates, x.dtype())), x.shape());
}

Tensor tensor_scatter_op(OpCall& call) {
  const Tensor &cache = call[0], &update = of_rank(call[1], cache.rank(), "the update");
  const int axis = call.axis_attr("axis", cache.rank());
  const std::int64_t batch = cache.dim(0), room = cache.dim(axis), length = update.dim(axis);
  if (axis == 0 || length > room || update.shape().with(axis, room) != cache.shape() ||
      update.dtype() != cache.dtype() || cache.dtype() == DType::String || cache.dtype() == DType::Complex64) {
    fail("an update of {} does not fit {} along axis {}", to_string(type_of(update)), to_string(type_of(cache)), axis);
  }
  if (update.size() == 0) return cache;
  const Tensor starts = call.has(2) ? reshape(call[2], {batch, 1}) : zeros({batch, 1}, DType::Int32);
  const Tensor steps = prim::iota(length, 1, 2);
  const Tensor positions = call.string_attr("mode") == "circular"
                               ? (cast(starts % room, DType::Int32) + steps) % checked_int32({}, room)
                               : in_range({}, starts, room - length + 1, 0, "write index") + steps;
  const Shape view{batch, cache.shape().slice(1, axis).elements(), room, cache.shape().drop_first(axis + 1).elements()};
  return reshape(
      prim::scatter(ScatterOp::Assign, reshape(cache, view), positions, reshape(update, view.with(2, length))),
      cache.shape());
}

Tensor one_hot_op(OpCall& call) {
  const std::int64_t depth = call.integer(1);
  const Tensor indices = as_indices({}, "indices", is_integer(call[0].dtype()) ? call[0] : cast(call[0], DType::Int64));
  const Tensor hot = one_hot(where(indices < 0, indices + checked_int32({}, depth), indices), depth,
                             {.dtype = DType::Bool, .axis = call.small_attr("axis")});
  const Tensors values = unstack(reshape(call[2], {2}));
  return where(hot, values[1], values[0]);
}

Tensor compress_op(OpCall& call) {
  const Tensor positions = flatten(where_indices(of_rank(call[1], 1, "the condition")));
  return call.has_attr("axis") ? gather(call[0], positions, call.small_attr("axis"))
                               : gather(flatten(call[0]), positions);
}

Tensor non_zero_op(const Tensor& x) {
  const Tensor is_set = x.dtype() == DType::String ? not_equal(x, zeros({}, x.dtype())) : x;
  return cast(transpose(where_indices(is_set)), DType::Int64);
}

Tensor reverse_sequence_op(OpCall& call) {
  return reverse_sequence(call[0], call[1], call.small_attr("time_axis"), call.small_attr("batch_axis"));
}

Tensors top_k_op(OpCall& call) {
  const int axis = call.axis_attr("axis", call[0].rank());
  const std::int64_t k = call.has_attr("k") ? call.int_attr("k") : call.integer(1);
  const bool is_reversed = call.has_attr("largest") && !call.bool_attr("largest");
  // For the smallest values the order is reversed. Integers are complemented, since negating the lowest would overflow.
  const auto ordered = [&](const Tensor& x) {
    return !is_reversed ? x : is_integer(x.dtype()) ? bitwise_not(x) : neg(x);
  };
  const auto [values, indices] = topk(ordered(move_axis(call[0], axis, -1)), k);
  return {move_axis(ordered(values), -1, axis), cast(move_axis(indices, -1, axis), DType::Int64)};
}

/// The order that sorts the slices along the first axis, with NaN last.
std::vector<std::int32_t> order_of_slices(const Tensor& x) {
  std::vector<std::int32_t> order(x.dim(0));
  std::iota(order.begin(), order.end(), 0);
  const std::int64_t width = x.shape().drop_first(1).elements();
  const auto sort_as = [&]<class T>(const T&) {
    const Tensor wide = cast(x, dtype_of<T>);
    const std::span<const T> values = wide.data<T>();
    std::stable_sort(order.begin(), order.end(), [&](std::int64_t a, std::int64_t b) {
      return std::ranges::lexicographical_compare(values.subspan(a * width, width), values.subspan(b * width, width),
                                                  [](const T& p, const T& q) {
                                                    if constexpr (std::is_floating_point_v<T>)
                                                      return p < q || (std::isnan(q) && !std::isnan(p));
                                                    return p < q;
                                                  });
    });
  };
  x.dtype() == DType::String ? sort_as(std::string()) : with_wide_type(x.dtype(), sort_as);
  return order;
}

Tensors unique_op(OpCall& call) {
  const Tensor x = call.has_attr("axis") ? call[0] : flatten(call[0]);
  const int axis = call.has_attr("axis") ? call.axis_attr("axis", x.rank()) : 0;
  auto [values, numbers] = unique(x, axis);
  if (call.bool_attr("sorted")) {
    const Tensor order = tensor(order_of_slices(move_axis(values, axis, 0)));
    values = gather(values, order, axis);
    numbers = gather(argsort(order), numbers);
  }
  Ints firsts = Ints::filled(values.dim(axis), 0), counts = firsts;
  std::int64_t position = 0;
  for (const std::int32_t number : numbers.data<std::int32_t>()) {
    if (counts[number]++ == 0) firsts[number] = position;
    ++position;
  }
  return {values, int64_tensor(firsts), cast(numbers, DType::Int64), int64_tensor(counts)};
}

}  // namespace

OpDefs indexing_ops() {
  static constexpr OpDef kOps[] = {
      {"Compress", {9}, 2, "axis", compress_op},
      {"Gather", {1}, 2, "axis=0", gather_op},
      {"GatherElements", {11}, 2, "axis=0", gather_elements_op},
      {"GatherND", {11}, 2, "batch_dims=0", gather_nd_op},
      {"NonZero", {9}, 1, "", non_zero_op},
      {"OneHot", {9}, 3, "axis=-1", one_hot_op},
      {"ReverseSequence", {10}, 2, "batch_axis=1 time_axis=0", reverse_sequence_op},
      {"Scatter", {9}, 3, "axis=0", scatter_elements_op},
      {"ScatterElements", {11}, 3, "axis=0 reduction=none|add|mul|max|min", scatter_elements_op},
      {"ScatterND", {11}, 3, "reduction=none|add|mul|max|min", scatter_nd_op},
      {"TensorScatter", {24}, 3, "axis=-2 mode=linear|circular", tensor_scatter_op},
      {"TopK", {1, 9}, 1, "k! axis=-1", top_k_op},
      // Sorted results are right even where the node does not ask for them.
      {"TopK", {10}, 2, "axis=-1 largest=1 sorted", top_k_op},
      {"Unique", {11}, 1, "axis sorted=1", unique_op},
  };
  return kOps;
}

}  // namespace weft::onnx
