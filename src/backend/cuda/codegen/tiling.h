// How a matrix product is cut into blocks. The choice follows from the sizes alone, so results repeat.
#pragma once

#include "backend/cuda/lowering/lower.h"

namespace weft::cuda {

/// One side of a product.
struct ProductOperand {
  bool depth_is_inner;
  /// 4 if that many neighbours along the inner axis can be loaded at once, or else 1.
  int width;
  /// The body of a function of `batch`, `row` and `k` that gives a PredicatedOffset.
  std::string find;
};

struct ProductShape {
  std::int64_t batch, m, n, k;
  ProductOperand a, b;
  /// Whether other products that are to share the kernel differ in this size.
  bool m_varies = false, n_varies = false, k_varies = false;
};

struct Tiling {
  std::int64_t rows, columns, depth;
  int warps_m, warps_n, warps_k;
  int stages = 3;
  /// Parts of the depth that separate blocks take.
  std::int64_t splits = 1;

  int threads() const { return 32 * warps_m * warps_n * warps_k; }
  std::int64_t blocks(const ProductShape& shape) const;
  std::int64_t shared_bytes(const ProductShape& shape) const;
};

/// With `whole_rows`, a tile has all of the columns and all of the depth.
Tiling choose_tiling(const ProductShape& shape, bool whole_rows, const Target& target);

}  // namespace weft::cuda
