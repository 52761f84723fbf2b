#include "data/rows.h"

#include <algorithm>
#include <cstring>

#include "core/check.h"
#include "engine/record.h"
#include "weft/engine.h"
#include "weft/ops/indexing.h"
#include "weft/ops/shape.h"

namespace weft::data {
namespace {

template <class RowAt>
Tensor copy_rows(const TensorType& row, std::size_t count, RowAt row_at) {
  TensorType type{Shape{static_cast<std::int64_t>(count)}.append(row.shape), row.dtype};
  BufferPtr buffer = Buffer::allocate(type.bytes());
  const std::size_t bytes = row.bytes();
  for (std::size_t i = 0; i < count && bytes > 0; ++i) std::memcpy(buffer->data<char>() + i * bytes, row_at(i), bytes);
  return from_buffer(std::move(type), std::move(buffer));
}

RowSpan true_rows(Shard shard, std::int64_t rows) {
  const std::int64_t first = rows * shard.index / shard.count;
  return {first, rows * (shard.index + 1) / shard.count - first};
}

}  // namespace

RowSpan Shard::rows_of(std::int64_t rows) const {
  const RowSpan own = true_rows(*this, rows);
  return {own.first, std::min(std::max<std::int64_t>(own.count, 1), rows)};
}

float Shard::fraction_of(std::int64_t rows) const {
  return static_cast<float>(true_rows(*this, rows).count) / static_cast<float>(rows);
}

std::int64_t row_count(std::string_view subject, const Tensors& tensors) {
  const Check check{subject};
  check(!tensors.empty(), "there are no tensors");
  for (const Tensor& x : tensors) {
    check(x.rank() > 0, "each tensor needs a first axis of samples, but one is a scalar");
    check(x.dim(0) == tensors[0].dim(0), "all tensors must hold the same number of samples, got shapes {} and {}",
          tensors[0].shape(), x.shape());
  }
  return tensors[0].dim(0);
}

Tensor pick_rows(const Tensor& x, std::span<const std::int32_t> positions) {
  if (x.dtype() == DType::String) return gather(x, tensor(positions));
  const TensorType row{x.shape().drop_first(1), x.dtype()};
  const char* const rows = buffer_of(x)->data<char>();
  return copy_rows(row, positions.size(),
                   [&, bytes = row.bytes()](std::size_t i) { return rows + positions[i] * bytes; });
}

Tensor row_range(const Tensor& x, std::int64_t first, std::int64_t count) {
  if (count == x.dim(0)) return x;
  if (x.dtype() == DType::String || x.size() == 0) return slice_axis(x, 0, first, count);
  const BufferPtr& whole = buffer_of(x);
  const std::size_t row_bytes = whole->bytes() / x.dim(0);
  return from_buffer({x.shape().with(0, count), x.dtype()},
                     Buffer::part_of(whole, first * row_bytes, count * row_bytes));
}

Tensor join_rows(const Tensors& rows) {
  const TensorType& type = type_of(rows[0]);
  for (const Tensor& row : rows) {
    if (type_of(row) == type) continue;
    fail("batch: all examples must be alike, but one holds {} and another {}", to_string(type),
         to_string(type_of(row)));
  }
  if (type.dtype == DType::String) return stack(rows);
  evaluate(rows);
  return copy_rows(type, rows.size(), [&](std::size_t i) { return buffer_of(rows[i])->data<char>(); });
}

}  // namespace weft::data
