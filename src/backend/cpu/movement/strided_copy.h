#pragma once

#include <cstdint>
#include <vector>

#include "backend/cpu/runtime/workers.h"
#include "core/tensor_type.h"

namespace weft::cpu {

/// Element [i, j, ...] is at `offset + i * strides[0] + j * strides[1] + ...`.
struct StridedView {
  std::int64_t offset;
  Ints strides;
};

/// A copy between two views of one shape, arranged once into blocks that the vector code is good at.
class StridedCopy {
 public:
  StridedCopy(const Shape& shape, DType dtype, const StridedView& from, const StridedView& to);
  void run(const void* from, void* to, Workers& workers) const;

 private:
  struct Axis {
    std::int64_t size = 1;
    std::int64_t from = 0;
    std::int64_t to = 0;
  };

  void copy_block(const void* from, void* to, std::int64_t index) const;

  /// Strides and offsets count bytes for narrow types, and otherwise 32-bit words.
  bool bytes_;
  std::int64_t from_offset_, to_offset_;
  std::vector<Axis> outer_;
  Axis rows_, columns_;
  std::int64_t block_rows_ = 1, block_columns_ = 1, blocks_ = 1;
};

}  // namespace weft::cpu
