// Copies whole rows between tensors on the host, which for batches is cheaper than a plan.
#pragma once

#include <span>

#include "weft/tensor.h"

namespace weft::data {

struct RowSpan {
  std::int64_t first;
  std::int64_t count;
};

/// One of `count` nearly equal parts of each batch.
struct Shard {
  int index = 0;
  int count = 1;

  /// Its rows in a batch of this many. If it has none, it borrows another shard's row, so that a step can still run.
  RowSpan rows_of(std::int64_t rows) const;
  /// Its true part of such a batch, from 0 to 1.
  float fraction_of(std::int64_t rows) const;
};

/// The length of the first axis that all of these share. Errors begin with `subject`.
std::int64_t row_count(std::string_view subject, const Tensors& tensors);
/// The rows of `x` at these positions, which must exist.
Tensor pick_rows(const Tensor& x, std::span<const std::int32_t> positions);
/// `count` rows from `first` on, which must exist. The result shares the memory of `x`.
Tensor row_range(const Tensor& x, std::int64_t first, std::int64_t count);
/// Stacks tensors of one shape and dtype along a new first axis.
Tensor join_rows(const Tensors& rows);

}  // namespace weft::data
