// Runs a region's code over a block of its positions, one L1-sized tile at a time.
#pragma once

#include "backend/cpu/elementwise/region_code.h"
#include "backend/cpu/elementwise/region_layout.h"

namespace weft::cpu {

struct RegionBlock {
  std::int64_t first_row;
  std::int64_t rows;
  std::int64_t first_column;
  std::int64_t columns;
};

struct RegionMemory {
  /// The start of the value behind each of `Region::loads`.
  const void* const* loads;
  /// For each store, the block's first element and the distance between rows. In an epilogue, the first also holds
  /// slot 0.
  void* stores[kMaxRegionStores];
  std::int64_t store_strides[kMaxRegionStores];
  /// If set, the first load is contiguous but for this distance between its rows.
  std::int64_t first_load_stride = 0;
};

void run_region(const RegionCode& code, const RegionLayout& layout, const RegionMemory& memory,
                const RegionBlock& block);

}  // namespace weft::cpu
