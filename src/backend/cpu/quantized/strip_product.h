// What the products with quantized weights share: their packed form, and their division among threads.
#pragma once

#include "backend/cpu/gemm/algorithm.h"
#include "backend/cpu/quantized/quantized_ops.h"

namespace weft::cpu {

/// Moves codes between a matrix and its strips, and leaves the headers alone.
struct StripPacker {
  /// `block` is the steps along the depth that share a header.
  StripPacker(DType dtype, int bits, Index depth, Index columns, bool transposed, Index block, int header_vectors);

  Index strip_count() const { return ceil_div(layout.columns, lanes); }
  std::size_t bytes() const { return static_cast<std::size_t>(strip_count() * layout.stride) * sizeof(std::int32_t); }
  /// Where a block's header starts for one column, in words.
  Index header_of(Index column, Index block) const {
    return column / lanes * layout.stride + block * (layout.header_vectors + layout.block_words) * lanes +
           column % lanes;
  }
  Fingerprint key() const;

  /// int8 codes become uint8 by adding 128. Then `offset` is taken from each byte. Padding is zero.
  void pack(const void* codes, std::uint8_t offset, std::int32_t* strips) const;
  void unpack(const std::int32_t* strips, std::uint8_t offset, void* codes) const;

  Index lanes;
  Index depth;
  bool transposed;
  /// What makes a code unsigned, by XOR.
  std::uint8_t flip;
  Strips layout;
};

class StripProduct : public Kernel {
 protected:
  using Pack = std::function<void(const void* const* operands, std::int32_t* packed)>;
  using Unpack = std::function<void(const void* packed, void* codes)>;

  StripProduct(const KernelSpec& spec, const StripPacker& packer);

  /// Packs the operands at these positions now if they are constants, and otherwise before each run. The first is the
  /// codes. `extra_bytes` follow the strips.
  void take_weights(const KernelSpec& spec, std::initializer_list<int> operands, const Fingerprint& kind,
                    std::size_t extra_bytes, Pack pack, Unpack unpack);
  Strips strips_for(const KernelCall& call) const;

  /// Calls `multiply(rows, strips, target, thread)` for blocks that cover the result, and completes each.
  template <class Multiply>
  void for_each_block(const KernelCall& call, const Strips& all, const Multiply& multiply) const {
    const Index columns = all.columns, group = strip_group(rows_) * packer_.lanes;
    const Output output = stage_.bind(call.inputs, call.output(), columns);
    call.workers.run_last(row_parts_ * column_parts_, [&](Index task, int thread) {
      const Span rows = Span::part(rows_, row_parts_, task / column_parts_, kStripRowUnit);
      const Span part = Span::part(columns, column_parts_, task % column_parts_, group);
      // Few enough columns that the block is still in the L1 cache when its epilogue runs.
      const Index step = round_up(ceil_div(kL1Floats / 2, rows.size()), group);
      for (Index column = part.begin; column < part.end; column += step) {
        Strips some = all;
        some.data += column / packer_.lanes * all.stride;
        some.columns = std::min(step, part.end - column);
        multiply(rows, some, output.at(rows.begin, column), thread);
        output.complete(rows.begin, rows.size(), column, some.columns);
      }
    });
  }

  const StripPacker packer_;
  const Index rows_;

 private:
  static constexpr Index kStripRowUnit = 12;

  OutputStage stage_;
  Index row_parts_;
  Index column_parts_;
  const std::int32_t* packed_ = nullptr;
  Pack pack_each_run_;
  std::size_t packed_offset_ = 0;
};

}  // namespace weft::cpu
