#include "backend/cpu/movement/strided_copy.h"

#include <cstring>

#include "backend/cpu/movement/block_copy.h"
#include "backend/cpu/runtime/kernel.h"
#include "backend/cpu/simd/simd_target.h"

namespace weft::cpu {

StridedCopy::StridedCopy(const Shape& shape, DType dtype, const StridedView& from, const StridedView& to)
    : bytes_(element_bytes(dtype) < sizeof(float)) {
  const auto words = static_cast<std::int64_t>(element_bytes(dtype) / (bytes_ ? 1 : sizeof(float)));
  from_offset_ = from.offset * words;
  to_offset_ = to.offset * words;

  const auto append = [&](const Axis& axis) {
    if (axis.size == 1) return;
    if (!outer_.empty() && outer_.back().from == axis.from * axis.size && outer_.back().to == axis.to * axis.size) {
      outer_.back() = {outer_.back().size * axis.size, axis.from, axis.to};
    } else {
      outer_.push_back(axis);
    }
  };
  for (int i = 0; i < shape.rank(); ++i) append({shape[i], from.strides[i] * words, to.strides[i] * words});
  append({words, 1, 1});

  if (!outer_.empty()) {
    columns_ = outer_.back();
    outer_.pop_back();
  }
  if (!outer_.empty()) {
    // Picks the axis for a block's rows. For a transpose it is the one that is contiguous in the source. If blocks
    // would be tiny, a longer axis is taken.
    auto rows = outer_.end() - 1;
    const auto contiguous = std::find_if(outer_.begin(), outer_.end(), [](const Axis& axis) { return axis.from == 1; });
    if (columns_.from > 1 && contiguous != outer_.end()) rows = contiguous;
    for (auto axis = outer_.end(); axis != outer_.begin() && rows->size * columns_.size < 64;) {
      if ((--axis)->size > rows->size) rows = axis;
    }
    rows_ = *rows;
    outer_.erase(rows);
  }

  constexpr std::int64_t kBlockElements = 4096;
  const bool transposes = rows_.from == 1 && columns_.from > 1;
  const std::int64_t least_rows = transposes ? std::min<std::int64_t>(rows_.size, 32) : 1;
  block_columns_ = std::min(columns_.size, kBlockElements / least_rows);
  block_rows_ = std::min(rows_.size, kBlockElements / block_columns_);
  blocks_ = ceil_div(rows_.size, block_rows_) * ceil_div(columns_.size, block_columns_);
  for (const Axis& axis : outer_) blocks_ *= axis.size;
}

void StridedCopy::run(const void* from, void* to, Workers& workers) const {
  workers.split(blocks_, static_cast<double>(block_rows_ * block_columns_),
                [&](std::int64_t begin, std::int64_t end, int) {
                  for (std::int64_t index = begin; index < end; ++index) copy_block(from, to, index);
                });
}

void StridedCopy::copy_block(const void* from, void* to, std::int64_t index) const {
  std::int64_t source = from_offset_, target = to_offset_;
  // Takes the next digit of `index`, moves along `axis` by that many blocks, and returns the block's size there.
  const auto advance = [&](const Axis& axis, std::int64_t block) {
    if (block == axis.size) return block;
    const std::int64_t count = block == 1 ? axis.size : ceil_div(axis.size, block);
    const std::int64_t position = index % count * block;
    index /= count;
    source += position * axis.from;
    target += position * axis.to;
    return std::min(block, axis.size - position);
  };
  const std::int64_t columns = advance(columns_, block_columns_);
  const std::int64_t rows = advance(rows_, block_rows_);
  for (auto axis = outer_.rbegin(); axis != outer_.rend(); ++axis) advance(*axis, 1);

  if (!bytes_) {
    return simd_table<BlockCopies>().copy({static_cast<const float*>(from) + source, rows_.from, columns_.from},
                                          {static_cast<float*>(to) + target, rows_.to, columns_.to}, rows, columns);
  }
  const Axis step = columns_;
  for (std::int64_t row = 0; row < rows; ++row) {
    const auto* in = static_cast<const std::uint8_t*>(from) + source + row * rows_.from;
    auto* out = static_cast<std::uint8_t*>(to) + target + row * rows_.to;
    if (step.from == 1 && step.to == 1) {
      std::memcpy(out, in, columns);
    } else {
      for (std::int64_t i = 0; i < columns; ++i) out[i * step.to] = in[i * step.from];
    }
  }
}

}  // namespace weft::cpu
