#include "weft/ops/sparse.h"

#include <numeric>

#include "ops/arguments.h"
#include "ops/index_check.h"
#include "ops/sorted_ids.h"
#include "weft/ops/creation.h"
#include "weft/ops/indexing.h"
#include "weft/ops/math.h"
#include "weft/ops/segment.h"
#include "weft/ops/shape.h"

namespace weft::sparse {
namespace {

std::span<const std::int32_t> read_coordinates(const Check& check, const SparseTensor& x) {
  require_indices(check, "indices", x.indices, 2);
  require_sizes(check, x.dense_shape);
  check(x.indices.dim(1) == x.dense_shape.rank(), "indices {} do not match the dense shape {}", x.indices.shape(),
        x.dense_shape);
  return x.indices.data<std::int32_t>();
}

std::int64_t segment_count(const Check& check, const Tensor& ids, std::optional<std::int64_t> count) {
  const std::int64_t needed = count_sorted_ids(check, ids);
  check(count.value_or(needed) >= needed, "segment id {} is not below the count {}", needed - 1, count.value_or(0));
  return count.value_or(needed);
}

Tensor chosen_rows(const Check& check, const Tensor& data, const Tensor& indices, const Tensor& ids) {
  require_min_rank(check, "data", data, 1);
  require_indices(check, "indices", indices, 1);
  require_same_shape(check, indices, ids);
  return gather(data, in_range(check, indices, data.dim(0)), 0, 0, OutOfRange::Zero);
}

}  // namespace

FilledRows fill_empty_rows(const SparseTensor& x, const Tensor& default_value) {
  const Check check{"sparse::fill_empty_rows"};
  const auto coordinates = read_coordinates(check, x);
  const std::int64_t count = x.indices.dim(0), rank = x.indices.dim(1);
  check(rank > 0, "the dense shape needs at least one axis");
  check(x.values.shape() == Shape{count}, "values must be [{}], got {}", count, x.values.shape());
  const std::int64_t rows = checked_int32(check, x.dense_shape[0]);
  require_within_limit({count + rows, rank + 3}, DType::Int32);

  std::vector<std::int32_t> cursors(rows);
  for (std::int64_t entry = 0; entry < count; ++entry) {
    const std::int32_t row = coordinates[entry * rank];
    check(row >= 0 && row < rows, "entry {} lies in row {}, outside [0, {})", entry, row, rows);
    ++cursors[row];
  }
  const Tensor empty = generate<bool>({rows}, [&](std::int64_t row) { return cursors[row] == 0; });
  // Each row's size becomes its start. A source of `count` stands for the default value.
  std::vector<std::int32_t> sources, indices;
  for (std::int32_t row = 0; row < rows; ++row) {
    const std::size_t start = sources.size();
    sources.resize(start + std::max(cursors[row], 1), static_cast<std::int32_t>(count));
    indices.resize(sources.size() * rank);
    indices[start * rank] = row;
    cursors[row] = checked_int32(check, static_cast<std::int64_t>(start));
  }
  std::vector<std::int32_t> destinations(count);
  for (std::int32_t entry = 0; entry < count; ++entry) {
    const std::int32_t place = destinations[entry] = cursors[coordinates[entry * rank]]++;
    sources[place] = entry;
    std::copy_n(coordinates.begin() + entry * rank, rank, indices.begin() + place * rank);
  }
  const Tensor values = pad(x.values, {{0, 1}}, default_value);
  return {tensor(indices, {std::ssize(sources), rank}), gather(values, tensor(sources)), empty, tensor(destinations)};
}

SparseTensor reshape(const SparseTensor& x, const Shape& shape) {
  const Check check{"sparse::reshape"};
  const auto coordinates = read_coordinates(check, x);
  buffer_of(in_range(check, x.indices, x.dense_shape));
  const Shape resolved = check.resolve(shape, x.dense_shape.elements());
  const Ints from = contiguous_strides(x.dense_shape), to = contiguous_strides(resolved);
  const Tensor indices = generate<std::int32_t>({x.indices.dim(0), resolved.rank()}, [&](std::int64_t i) {
    const std::int64_t axis = i % resolved.rank();
    const auto entry = coordinates.begin() + i / resolved.rank() * x.dense_shape.rank();
    return checked_int32(
        check, std::inner_product(from.begin(), from.end(), entry, std::int64_t{0}) / to[axis] % resolved[axis]);
  });
  return {indices, x.values, resolved};
}

Tensor segment_sum(const Tensor& data, const Tensor& indices, const Tensor& segment_ids,
                   std::optional<std::int64_t> count) {
  const Check check{"sparse::segment_sum"};
  const std::int64_t segments = segment_count(check, segment_ids, count);
  return unsorted_segment_sum(chosen_rows(check, data, indices, segment_ids), segment_ids, segments);
}

Tensor segment_mean(const Tensor& data, const Tensor& indices, const Tensor& segment_ids,
                    std::optional<std::int64_t> count) {
  const Check check{"sparse::segment_mean"};
  const std::int64_t segments = segment_count(check, segment_ids, count);
  return unsorted_segment_mean(chosen_rows(check, data, indices, segment_ids), segment_ids, segments);
}

Tensor segment_sqrt_n(const Tensor& data, const Tensor& indices, const Tensor& segment_ids,
                      std::optional<std::int64_t> count) {
  const Tensor sums = segment_sum(data, indices, segment_ids, count);
  const Tensor units = ones(segment_ids.shape().append(Ints::filled(sums.rank() - 1, 1)), as_float({}, sums).dtype());
  return sums * rsqrt(maximum(unsorted_segment_sum(units, segment_ids, sums.dim(0)), 1.0F));
}

}  // namespace weft::sparse
