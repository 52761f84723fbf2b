#include "weft/ops/sparse.h"

#include <cmath>
#include <numeric>

#include "ops/arguments.h"
#include "ops/primitives.h"
#include "ops/scatter_rows.h"
#include "ops/sorted_ids.h"
#include "weft/ops/creation.h"
#include "weft/ops/indexing.h"
#include "weft/ops/math.h"
#include "weft/ops/shape.h"

namespace weft::ragged {
namespace {

template <class T>
RaggedTensor count_rows(const Check& check, const Tensor& starts, const Tensor& limits, const Tensor& deltas) {
  const std::span<const T> start = starts.data<T>(), limit = limits.data<T>(), delta = deltas.data<T>();
  std::vector<std::int32_t> splits = {0};
  for (std::size_t row = 0; row < start.size(); ++row) {
    check(delta[row] != 0, "delta must not be 0");
    // In the tensors' own precision, as TensorFlow counts.
    using Wide = std::conditional_t<std::is_integral_v<T>, double, float>;
    const double length = std::ceil((static_cast<Wide>(limit[row]) - start[row]) / delta[row]);
    check(length <= INT32_MAX - splits.back(), "the rows hold more than {} values", INT32_MAX);
    splits.push_back(splits.back() + static_cast<std::int32_t>(std::max(length, 0.0)));
  }
  std::size_t row = 0;
  const Tensor values = generate<T>({splits.back()}, [&](std::int64_t i) {
    while (i >= splits[row + 1]) ++row;
    return start[row] + static_cast<double>(i - splits[row]) * delta[row];
  });
  return {{tensor(splits)}, values};
}

/// One ragged axis: the row that each of its entries belongs to.
struct RowIds {
  std::int64_t rows;
  std::vector<std::int32_t> of_entry;

  /// Calls `visit(row, column)` for each entry.
  template <class Visit>
  void for_each(Visit visit) const {
    std::int64_t column = 0;
    for (std::size_t i = 0; i < of_entry.size(); ++i) {
      column = i > 0 && of_entry[i] == of_entry[i - 1] ? column + 1 : 0;
      visit(of_entry[i], column);
    }
  }
};

RowIds read_partition(const Check& check, const Tensor& partition, Partition type) {
  check(type != Partition::FirstDimSize, "only the first partition may be the size of the first axis");
  if (type == Partition::ValueRowIds) {
    require_indices(check, "row ids", partition, 1);
    RowIds ids{0, partition.to_vector<std::int32_t>()};
    // An entry with a negative id is in no row.
    for (const std::int32_t id : ids.of_entry) {
      check(id < 0 || id >= ids.rows - 1, "row ids must be sorted, but {} follows {}", id, ids.rows - 1);
      ids.rows = std::max(ids.rows, std::int64_t{id} + 1);
    }
    return ids;
  }
  const auto splits = read_splits(check, partition, INT32_MAX);
  require_within_limit({splits.back()}, DType::Int32);
  RowIds ids{std::ssize(splits) - 1, {}};
  for (std::int32_t row = 0; row < ids.rows; ++row) ids.of_entry.resize(splits[row + 1], row);
  return ids;
}

/// `wanted`, with each size of -1 taken from `natural`.
Shape dense_shape(const Check& check, const std::optional<Shape>& wanted, const Shape& natural, int outer_axes) {
  Shape shape = wanted.value_or(natural);
  check(shape.rank() == natural.rank(), "shape {} must have rank {}", shape, natural.rank());
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] == -1) shape[axis] = natural[axis];
    check(axis < outer_axes || shape[axis] == natural[axis], "axis {} of shape {} must have the values' size, {}", axis,
          shape, natural[axis]);
  }
  require_sizes(check, shape);
  return shape;
}

}  // namespace

RaggedTensor gather(const RaggedTensor& x, const Tensor& indices) {
  const Check check{"ragged::gather"};
  check(!x.nested_splits.empty(), "needs at least one ragged axis");
  require_min_rank(check, "values", x.values, 1);
  require_dtype(check, "indices", indices, DType::Int32);
  std::vector<std::int32_t> rows = indices.to_vector<std::int32_t>();

  RaggedTensor result;
  // Each axis of the indices but the first becomes a ragged axis with rows of one length.
  for (int axis = 1; axis < indices.rank(); ++axis)
    result.nested_splits.push_back(prim::iota(indices.shape().slice(0, axis).elements() + 1) * indices.dim(axis));
  for (std::size_t level = 0; level < x.nested_splits.size(); ++level) {
    const bool is_last = level + 1 == x.nested_splits.size();
    const auto splits =
        read_splits(check, x.nested_splits[level], is_last ? x.values.dim(0) : x.nested_splits[level + 1].size() - 1);
    std::vector<std::int32_t> offsets = {0};
    for (const std::int32_t row : rows) {
      check(row >= 0 && row < std::ssize(splits) - 1, "index {} is not in [0, {})", row, splits.size() - 1);
      offsets.push_back(checked_int32(check, std::int64_t{offsets.back()} + splits[row + 1] - splits[row]));
    }
    require_within_limit({offsets.back()}, DType::Int32);
    std::vector<std::int32_t> entries;
    for (const std::int32_t row : rows)
      for (std::int32_t entry = splits[row]; entry < splits[row + 1]; ++entry) entries.push_back(entry);
    rows = std::move(entries);
    if (level > 0 || indices.rank() > 0) result.nested_splits.push_back(tensor(offsets));
  }
  result.values = weft::gather(x.values, tensor(rows));
  return result;
}

RaggedTensor range(const Tensor& starts, const Tensor& limits, const Tensor& deltas) {
  const Check check{"ragged::range"};
  Shape shape = {1};
  DType dtype = DType::Int32;
  for (const Tensor& argument : {starts, limits, deltas}) {
    check(argument.rank() <= 1, "starts, limits and deltas must be scalars or vectors, got {}", argument.shape());
    shape = check.broadcast(shape, argument.shape());
    dtype = common_dtype(check, dtype, as_real(check, argument).dtype());
  }
  const auto each_row = [&](const Tensor& x) { return prim::broadcast(cast(x, dtype), shape); };
  const auto count = dtype == DType::Int32 ? count_rows<std::int32_t> : count_rows<float>;
  return count(check, each_row(starts), each_row(limits), each_row(deltas));
}

Tensor to_tensor(const std::optional<Shape>& shape, const Tensor& values, const Tensor& default_value,
                 const Tensors& partitions, const std::vector<Partition>& types) {
  const Check check{"ragged::to_tensor"};
  check(!types.empty() && partitions.size() == types.size(), "got {} partitions and {} types", partitions.size(),
        types.size());
  require_min_rank(check, "values", values, 1);
  const bool has_size = types[0] == Partition::FirstDimSize;
  std::vector<RowIds> axes;
  for (std::size_t i = has_size ? 1 : 0; i < types.size(); ++i)
    axes.push_back(read_partition(check, partitions[i], types[i]));

  Shape natural = {has_size ? as_scalar(check, "the first size", partitions[0], DType::Int32).item<std::int32_t>()
                            : axes[0].rows};
  for (const RowIds& axis : axes) {
    natural.push_back(0);
    axis.for_each([&](std::int32_t row, std::int64_t column) {
      if (row >= 0) natural.back() = std::max(natural.back(), column + 1);
    });
  }
  const int outer_axes = natural.rank();
  const Shape inner = values.shape().drop_first(1);
  const Shape dense = dense_shape(check, shape, natural.append(inner), outer_axes);
  const std::int64_t slots = checked_int32(check, dense.slice(0, outer_axes).elements());
  if (slots == 0) return zeros(dense, values.dtype());

  // The slot of each entry of the current axis, or -1 for one that is cut off.
  require_within_limit({slots}, DType::Int32);
  std::vector<std::int32_t> places(std::clamp<std::int64_t>(natural[0], 0, dense[0]));
  std::iota(places.begin(), places.end(), 0);
  for (std::size_t level = 0; level < axes.size(); ++level) {
    std::vector<std::int32_t> next;
    const std::int64_t width = dense[level + 1];
    axes[level].for_each([&](std::int32_t row, std::int64_t column) {
      const bool kept = row >= 0 && row < std::ssize(places) && places[row] >= 0 && column < width;
      next.push_back(kept ? static_cast<std::int32_t>(places[row] * width + column) : -1);
    });
    places = std::move(next);
  }
  check(std::ssize(places) <= values.dim(0), "the partitions name {} values, got {}", places.size(), values.dim(0));
  check(check.broadcast(default_value.shape(), inner) == inner || default_value.size() == 1,
        "the default value {} does not broadcast to {}", default_value.shape(), inner);
  const Tensor filler = cast(default_value.size() == 1 ? squeeze(default_value) : default_value, values.dtype());
  const Tensor filled = scatter_rows(check, ScatterOp::Assign, prim::broadcast(filler, Shape{slots}.append(inner)),
                                     tensor(places), slice_axis(values, 0, 0, std::ssize(places)));
  return prim::reshape(filled, dense);
}

}  // namespace weft::ragged
