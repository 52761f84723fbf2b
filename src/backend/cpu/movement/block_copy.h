#pragma once

#include <cstdint>

namespace weft::cpu {

/// A matrix of 32-bit elements of any dtype. Strides count elements.
template <class T>
struct StridedBlock {
  T* data;
  std::int64_t row_stride;
  std::int64_t column_stride;
};

struct BlockCopies {
  /// Takes any strides, and has quick ways to copy rows, to repeat a value and to transpose. It touches nothing
  /// outside the two blocks.
  void (*copy)(const StridedBlock<const float>& from, const StridedBlock<float>& to, std::int64_t rows,
               std::int64_t columns);
  /// to[row * stride + i] = columns[i][row], for `count` columns.
  void (*interleave)(const float* const* columns, std::int64_t count, float* to, std::int64_t stride,
                     std::int64_t rows);
};

}  // namespace weft::cpu
