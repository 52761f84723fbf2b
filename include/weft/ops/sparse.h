// Sparse and ragged tensors, held as their dense parts. These ops compute their indices at once.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "weft/tensor.h"

namespace weft::sparse {

struct SparseTensor {
  /// int32 [count, rank].
  Tensor indices = {};
  /// [count].
  Tensor values = {};
  Shape dense_shape = {};
};

struct FilledRows {
  Tensor indices;
  Tensor values;
  /// bool [rows]: the rows that were empty.
  Tensor empty_row_indicator;
  /// Where each entry of the input went.
  Tensor reverse_index_map;
};

/// Puts `default_value` at the start of each row that has no entry.
FilledRows fill_empty_rows(const SparseTensor& x, const Tensor& default_value);
/// One size may be -1. The values pass through, and may be left out.
SparseTensor reshape(const SparseTensor& x, const Shape& shape);
/// Reduces the rows `indices` of `data` by their sorted `segment_ids`. `count` defaults to the last id plus 1.
Tensor segment_sum(const Tensor& data, const Tensor& indices, const Tensor& segment_ids,
                   std::optional<std::int64_t> count = {});
Tensor segment_mean(const Tensor& data, const Tensor& indices, const Tensor& segment_ids,
                    std::optional<std::int64_t> count = {});
/// The sum, divided by the root of the segment's size.
Tensor segment_sqrt_n(const Tensor& data, const Tensor& indices, const Tensor& segment_ids,
                      std::optional<std::int64_t> count = {});

}  // namespace weft::sparse

namespace weft::ragged {

struct RaggedTensor {
  /// For each ragged axis, outermost first, the int32 offsets at which its rows start, and then its length.
  Tensors nested_splits;
  Tensor values;
};

/// Picks rows of the outermost axis.
RaggedTensor gather(const RaggedTensor& x, const Tensor& indices);
/// One row for each start, limit and delta, which are vectors or scalars.
RaggedTensor range(const Tensor& starts, const Tensor& limits, const Tensor& deltas);

/// How a tensor describes rows. FirstDimSize is a scalar that comes before the first ValueRowIds.
enum class Partition : std::uint8_t { FirstDimSize, ValueRowIds, RowSplits };

/// Pads with `default_value`, or cuts, to `shape`. A size of -1, or no shape, fits the longest row.
Tensor to_tensor(const std::optional<Shape>& shape, const Tensor& values, const Tensor& default_value,
                 const Tensors& partitions, const std::vector<Partition>& types);

}  // namespace weft::ragged
