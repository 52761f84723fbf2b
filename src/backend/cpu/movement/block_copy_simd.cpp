#include "backend/cpu/movement/block_copy.h"

#include "backend/cpu/simd/simd.h"

namespace weft::cpu {
namespace {

using Source = StridedBlock<const float>;
using Destination = StridedBlock<float>;

/// Rows of at least one vector of `Tag`. The last vector of a row overlaps the one before, instead of being partial.
template <class Tag>
void copy_rows(Tag tag, Source from, Destination to, std::int64_t rows, std::int64_t columns) {
  constexpr std::int64_t kWidth = hn::MaxLanes(Tag());
  if constexpr (kWidth > 1) {
    if (columns < kWidth) return copy_rows(hn::Half<Tag>(), from, to, rows, columns);
  }
  const std::int64_t last = columns - kWidth;
  for (std::int64_t row = 0; row < rows; ++row) {
    const float* source = from.data + row * from.row_stride;
    float* target = to.data + row * to.row_stride;
    if (from.column_stride == 0) {
      const auto value = hn::Set(tag, *source);
      for (std::int64_t i = 0; i < last; i += kWidth) hn::StoreU(value, tag, target + i);
      hn::StoreU(value, tag, target + last);
    } else {
      for (std::int64_t i = 0; i < last; i += kWidth) hn::StoreU(hn::LoadU(tag, source + i), tag, target + i);
      hn::StoreU(hn::LoadU(tag, source + last), tag, target + last);
    }
  }
}

void copy_elements(Source from, Destination to, std::int64_t rows, std::int64_t columns) {
  if (columns < 4 && rows > columns) {
    return copy_elements({from.data, from.column_stride, from.row_stride}, {to.data, to.column_stride, to.row_stride},
                         columns, rows);
  }
  for (std::int64_t row = 0; row < rows; ++row) {
    const float* source = from.data + row * from.row_stride;
    float* target = to.data + row * to.row_stride;
    for (std::int64_t i = 0; i < columns; ++i) target[i * to.column_stride] = source[i * from.column_stride];
  }
}

using Quad = hn::Full128<float>;

/// `column(i)` is where the four elements of column i are.
template <class Column>
HWY_INLINE void transpose_4x4(const Column& column, float* to, std::int64_t to_stride) {
  const Quad quad;
  const auto a = hn::LoadU(quad, column(0)), b = hn::LoadU(quad, column(1));
  const auto c = hn::LoadU(quad, column(2)), d = hn::LoadU(quad, column(3));
  const auto low_ac = hn::InterleaveLower(quad, a, c), high_ac = hn::InterleaveUpper(quad, a, c);
  const auto low_bd = hn::InterleaveLower(quad, b, d), high_bd = hn::InterleaveUpper(quad, b, d);
  hn::StoreU(hn::InterleaveLower(quad, low_ac, low_bd), quad, to);
  hn::StoreU(hn::InterleaveUpper(quad, low_ac, low_bd), quad, to + to_stride);
  hn::StoreU(hn::InterleaveLower(quad, high_ac, high_bd), quad, to + 2 * to_stride);
  hn::StoreU(hn::InterleaveUpper(quad, high_ac, high_bd), quad, to + 3 * to_stride);
}

/// At least 4 x 4. It goes by squares of a cache line on each side, and the last 4 x 4 of an axis may overlap.
void transpose_block(Source from, Destination to, std::int64_t rows, std::int64_t columns) {
  constexpr std::int64_t kLine = 16;
  for (std::int64_t top = 0; top < rows; top += kLine) {
    for (std::int64_t left = 0; left < columns; left += kLine) {
      for (std::int64_t i = top; i < top + kLine && i < rows; i += 4) {
        for (std::int64_t j = left; j < left + kLine && j < columns; j += 4) {
          const std::int64_t row = HWY_MIN(i, rows - 4), column = HWY_MIN(j, columns - 4);
          transpose_4x4([&](int k) { return from.data + row + (column + k) * from.column_stride; },
                        to.data + row * to.row_stride + column, to.row_stride);
        }
      }
    }
  }
}

void interleave(const float* const* columns, std::int64_t count, float* to, std::int64_t stride, std::int64_t rows) {
  const Quad quad;
  const std::int64_t whole = count >= 4 || (count > 1 && stride == count) ? rows / 4 * 4 : 0;
  for (std::int64_t left = 0; left < count; left += 4) {
    const std::int64_t first = HWY_MAX(HWY_MIN(left, count - 4), 0);
    const float* four[4];
    for (int k = 0; k < 4; ++k) four[k] = columns[HWY_MIN(first + k, count - 1)];
    for (std::int64_t row = 0; row < whole; row += 4) {
      const auto part = [&](int k) { return hn::LoadU(quad, four[k] + row); };
      if (count >= 4) {
        transpose_4x4([&](int k) { return four[k] + row; }, to + row * stride + first, stride);
      } else if (count == 3) {
        hn::StoreInterleaved3(part(0), part(1), part(2), quad, to + row * 3);
      } else {
        hn::StoreInterleaved2(part(0), part(1), quad, to + row * 2);
      }
    }
  }
  for (std::int64_t row = whole; row < rows; ++row) {
    for (std::int64_t i = 0; i < count; ++i) to[row * stride + i] = columns[i][row];
  }
}

void copy_block(const Source& from, const Destination& to, std::int64_t rows, std::int64_t columns) {
  constexpr std::int64_t kLongRow = 512;
  if (to.column_stride != 1) return copy_elements(from, to, rows, columns);
  if (from.column_stride == 1 && columns >= kLongRow) {
    for (std::int64_t row = 0; row < rows; ++row) {
      std::memcpy(to.data + row * to.row_stride, from.data + row * from.row_stride, columns * sizeof(float));
    }
  } else if (columns > 1 && (from.column_stride == 0 || from.column_stride == 1)) {
    copy_rows(kFloat, from, to, rows, columns);
  } else if (from.row_stride == 1 && rows >= 4 && columns >= 4) {
    transpose_block(from, to, rows, columns);
  } else if (from.row_stride == 1 && columns < 4 && columns > 1 && to.row_stride == columns) {
    const float* const planes[] = {from.data, from.data + from.column_stride,
                                   from.data + (columns - 1) * from.column_stride};
    interleave(planes, columns, to.data, columns, rows);
  } else {
    copy_elements(from, to, rows, columns);
  }
}

}  // namespace

WEFT_SIMD_TABLE(BlockCopies) { return {.copy = copy_block, .interleave = interleave}; }

}  // namespace weft::cpu
