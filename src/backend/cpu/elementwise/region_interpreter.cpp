#include "backend/cpu/elementwise/region_interpreter.h"

#include <algorithm>
#include <bit>

#include "backend/cpu/movement/block_copy.h"
#include "backend/cpu/simd/simd_target.h"

namespace weft::cpu {
namespace {

class RegionInterpreter {
 public:
  RegionInterpreter(const RegionCode& code, const RegionLayout& layout, const RegionMemory& memory,
                    const RegionBlock& block)
      : code_(code), layout_(layout), memory_(memory), block_(block) {
    if (code.tiles == 0) return;
    tile_lanes_ = std::min<std::int64_t>(kLargestTile, kScratchLanes / code.tiles / kMaxLanes * kMaxLanes - kMaxLanes);
  }

  void run() {
    prepare_uniforms();
    const std::int64_t width = std::min(block_.columns, tile_lanes_);
    const std::int64_t height = block_.rows * width <= tile_lanes_ ? block_.rows : tile_lanes_ / width;
    for (row_ = 0; row_ < block_.rows; row_ += rows_) {
      rows_ = even_rows(std::min(height, block_.rows - row_));
      for (column_ = 0; column_ < block_.columns; column_ += width) {
        columns_ = std::min(width, block_.columns - column_);
        run_tile();
      }
    }
  }

 private:
  static constexpr int kScratchLanes = 6144;
  static constexpr int kLargestTile = 1024;
  static constexpr std::int64_t kAll = -1;

  /// Tiles have a gap of one vector between them, so that `widen` may write past an end, and so that they do not map to
  /// the same cache sets.
  float* tile(int index) { return scratch_ + index * (tile_lanes_ + kMaxLanes); }

  void prepare_uniforms() {
    for (const RegionCode::Load& load : code_.loads) {
      gathered_[load.index] = {};
      if (!load.uniform) continue;
      const void* from = memory_.loads[load.index];
      const std::int64_t offset = layout_.loads[load.index].offset;
      const float lane = load.is_bool ? std::bit_cast<float>(std::int32_t{static_cast<const bool*>(from)[offset]})
                                      : static_cast<const float*>(from)[offset];
      const int slot = RegionCode::load_slot(load.index);
      std::fill_n(uniforms_[slot], kMaxLanes, lane);
      slots_[slot] = {uniforms_[slot], 0, 0};
    }
    for (const RegionCode::Op& op : code_.ops) {
      if (!op.uniform) continue;
      slots_[op.result] = {uniforms_[op.result], 0, 0};
      run_op(op, 1, kMaxLanes);
    }
  }

  /// Ends a tile where a load's rows stop being evenly spaced, unless that would make tiles tiny.
  std::int64_t even_rows(std::int64_t rows) const {
    constexpr std::int64_t kWorthwhileTile = 256;
    for (const RegionCode::Load& load : code_.loads) {
      const LoadLayout& layout = layout_.loads[load.index];
      if (layout.row_sizes.size() == 1 || layout.row_sizes[0] * block_.columns < kWorthwhileTile) continue;
      rows = std::min(rows, layout.even_rows(block_.first_row + row_));
    }
    return rows;
  }

  void run_tile() {
    slots_[0] = store_block(0);
    for (const RegionCode::Load& load : code_.loads) {
      if (!load.uniform) slots_[RegionCode::load_slot(load.index)] = load.is_bool ? read_bools(load) : read(load);
    }
    for (const RegionCode::Op& op : code_.ops) {
      if (op.uniform) continue;
      slots_[op.result] =
          op.store == RegionCode::kNone ? LaneBlock{tile(op.tile), columns_, kAll} : store_block(op.store);
      run_op(op, rows_, columns_);
    }
    for (const RegionCode::BoolStore& store : code_.bool_stores) {
      // Bool stores are dense, and a tile has either whole rows or a part of one.
      auto* to = static_cast<std::uint8_t*>(memory_.stores[store.store]) + store_offset(store.store);
      simd_table<VectorOps>().narrow(slots_[store.slot].data, to, rows_ * columns_);
    }
  }

  std::int64_t store_offset(int store) const { return row_ * memory_.store_strides[store] + column_; }
  LaneBlock store_block(int store) const {
    const bool lanes = code_.bool_stores.empty() || code_.bool_stores[0].store != store;
    return {static_cast<float*>(memory_.stores[store]) + (lanes ? store_offset(store) : 0),
            memory_.store_strides[store], kAll};
  }

  void run_op(const RegionCode::Op& op, std::int64_t rows, std::int64_t columns) {
    OpCall call;
    call.out = slots_[op.result];
    bool flat = call.out.row_stride == columns;
    for (int i = 0; i < op.arity; ++i) {
      call.in[i] = slots_[op.operands[i]];
      flat &= call.in[i].row_stride == (columns & call.in[i].column_mask);
    }
    call.rows = flat ? 1 : rows;
    call.columns = flat ? rows * columns : columns;
    call.parameters = op.parameters;
    op.function(call);
  }

  /// Calls `visit(offset, row in the tile, rows)` for each run of evenly spaced rows.
  template <class Visit>
  void for_each_run(const LoadLayout& layout, const Visit& visit) const {
    for (std::int64_t done = 0, rows = 0; done < rows_; done += rows) {
      const std::int64_t row = block_.first_row + row_ + done;
      rows = std::min(rows_ - done, layout.even_rows(row));
      visit(layout.row_offset(row) + (block_.first_column + column_) * layout.column_stride, done, rows);
    }
  }

  LaneBlock read(const RegionCode::Load& load) {
    const LoadLayout& layout = layout_.loads[load.index];
    float* const base = static_cast<float*>(const_cast<void*>(memory_.loads[load.index]));
    const std::int64_t row = block_.first_row + row_, column = block_.first_column + column_;
    if (load.index == 0 && memory_.first_load_stride != 0) {
      return {base + row * memory_.first_load_stride + column, memory_.first_load_stride, kAll};
    }
    float* const first = base + layout.row_offset(row) + column * layout.column_stride;
    const std::int64_t stride = layout.row_strides[0];
    if (load.tile == RegionCode::kNone) return {first, stride, kAll};

    // Short rows waste lanes in every op that reads them, so they are worth packing together first.
    const bool even = layout.even_rows(row) >= rows_;
    const bool fills_vectors = rows_ == 1 || stride == columns_ || columns_ % 8 == 0 || columns_ >= 4 * kMaxLanes;
    if (even && layout.column_stride == 1 && fills_vectors) return {first, stride, kAll};

    // A repeating load, such as a value for each channel, is packed only once.
    Gathered& last = gathered_[load.index];
    if (!even || last.first != first || last.columns != columns_ || last.rows < rows_) {
      for_each_run(layout, [&](std::int64_t offset, std::int64_t done, std::int64_t rows) {
        simd_table<BlockCopies>().copy({base + offset, stride, layout.column_stride},
                                       {tile(load.tile) + done * columns_, columns_, 1}, rows, columns_);
      });
      last = {even ? first : nullptr, rows_, columns_};
    }
    return {tile(load.tile), columns_, kAll};
  }

  LaneBlock read_bools(const RegionCode::Load& load) {
    const LoadLayout& layout = layout_.loads[load.index];
    const auto* base = static_cast<const std::uint8_t*>(memory_.loads[load.index]);
    const auto widen = simd_table<VectorOps>().widen;
    const std::int64_t stride = layout.row_strides[0];
    for_each_run(layout, [&](std::int64_t offset, std::int64_t done, std::int64_t rows) {
      float* to = tile(load.tile) + done * columns_;
      if (layout.column_stride == 1 && stride == columns_) return widen(base + offset, to, rows * columns_);
      for (std::int64_t row = 0; row < rows; ++row, to += columns_) {
        const std::uint8_t* from = base + offset + row * stride;
        if (layout.column_stride == 1) {
          widen(from, to, columns_);
          continue;
        }
        for (std::int64_t i = 0; i < columns_; ++i) {
          to[i] = std::bit_cast<float>(std::int32_t{from[i * layout.column_stride]});
        }
      }
    });
    return {tile(load.tile), columns_, kAll};
  }

  struct Gathered {
    const float* first;
    std::int64_t rows;
    std::int64_t columns;
  };

  const RegionCode& code_;
  const RegionLayout& layout_;
  const RegionMemory& memory_;
  const RegionBlock& block_;
  /// With no temporaries to keep in cache, a tile need only be small enough for several stores to share their loads.
  std::int64_t tile_lanes_ = 4 * kLargestTile;
  /// The current tile, within the block.
  std::int64_t row_ = 0, rows_ = 0, column_ = 0, columns_ = 0;

  // These arrays are left uninitialised, because clearing them would take longer than running a small region.
  LaneBlock slots_[RegionCode::kMaxSlots];
  Gathered gathered_[kMaxRegionLoads + 1];
  alignas(64) float uniforms_[RegionCode::kMaxSlots][kMaxLanes];
  alignas(64) float scratch_[kScratchLanes];
};

}  // namespace

void run_region(const RegionCode& code, const RegionLayout& layout, const RegionMemory& memory,
                const RegionBlock& block) {
  RegionInterpreter(code, layout, memory, block).run();
}

}  // namespace weft::cpu
