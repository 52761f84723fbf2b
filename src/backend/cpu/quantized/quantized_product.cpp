// QuantizedMatMul: in float32, or on bytes where the model allows that.
#include <bit>

#include "backend/cpu/quantized/quantized_kernels.h"
#include "backend/cpu/quantized/strip_product.h"
#include "backend/cpu/simd/simd_target.h"

namespace weft::cpu {
namespace {

StripPacker packer_for(const KernelSpec& spec) {
  const auto& [format, transposed] = spec.anchor().as<QuantizedMatMulAttrs>();
  return {spec.operand(1).dtype,
          format.bits,
          spec.operand(0).shape.back(),
          spec.anchor().shape().back(),
          transposed,
          transposed ? format.block_columns : format.block_rows,
          spec.operand(3).elements() == 1 ? 1 : 2};
}

/// `shared` is how many neighbouring columns have the same scales.
void pack_scaled_weights(const StripPacker& packer, Index shared, const void* const* operands, std::int32_t* packed) {
  packer.pack(operands[1], 0, packed);
  const Strips& layout = packer.layout;
  const auto *scales = static_cast<const float*>(operands[2]), *zeros = static_cast<const float*>(operands[3]);
  const Index across = ceil_div(layout.columns, shared);
  for (Index column = 0; column < layout.columns; ++column) {
    std::int32_t* header = packed + packer.header_of(column, 0);
    const Index group = column / shared;
    for (Index block = 0; block < layout.blocks; ++block, header += layout.stride / layout.blocks) {
      const Index index = packer.transposed ? group * layout.blocks + block : block * across + group;
      header[0] = std::bit_cast<std::int32_t>(scales[index]);
      if (layout.header_vectors == 2)
        header[packer.lanes] = std::bit_cast<std::int32_t>(zeros[index] + static_cast<float>(packer.flip));
    }
  }
}

class ScaledProduct : public StripProduct {
 protected:
  explicit ScaledProduct(const KernelSpec& spec) : StripProduct(spec, packer_for(spec)) {
    const auto& [format, transposed] = spec.anchor().as<QuantizedMatMulAttrs>();
    const Index shared = transposed ? format.block_rows : format.block_columns;
    const auto pack = [packer = packer_, shared](const void* const* operands, std::int32_t* packed) {
      pack_scaled_weights(packer, shared, operands, packed);
    };
    const auto unpack = [packer = packer_](const void* packed, void* codes) {
      packer.unpack(static_cast<const std::int32_t*>(packed), 0, codes);
    };
    if (packer_.layout.header_vectors == 2) {
      take_weights(spec, {1, 2, 3}, layout_of("scaled", {shared}), 0, pack, unpack);
    } else {
      take_weights(spec, {1, 2}, layout_of("scaled", {shared}), 0, pack, unpack);
    }
  }

  Strips scaled_strips(const KernelCall& call) const {
    Strips strips = strips_for(call);
    if (strips.header_vectors == 1) strips.zero_point = *call.input(3) + static_cast<float>(packer_.flip);
    return strips;
  }

  Index words() const { return packer_.layout.blocks * packer_.layout.block_words; }
};

/// The rows are rounded to bytes, with a scale for each block.
class NibbleProduct final : public ScaledProduct {
 public:
  explicit NibbleProduct(const KernelSpec& spec)
      : ScaledProduct(spec),
        dot_(simd_table<QuantizedOps>().choose_dot(true, spec.options.allows("dot_instruction"))),
        plane_(round_up(words(), packer_.lanes)),
        stride_(plane_ * (dot_ == ByteDot::Widening ? 4 : 2)),
        left_offset_(traits.reserve_shared(rows_ * stride_ * sizeof(std::int32_t))),
        scales_offset_(traits.reserve_shared(2 * rows_ * packer_.layout.blocks * sizeof(float))) {
    traits.algorithm = "4 bits by int8";
  }

  void run(const KernelCall& call) const override {
    const QuantizedOps& ops = simd_table<QuantizedOps>();
    const Strips strips = scaled_strips(call);
    const Index depth = packer_.depth, blocks = strips.blocks;
    auto* const left = reinterpret_cast<std::int32_t*>(call.shared_scratch + left_offset_);
    auto* const scales = reinterpret_cast<float*>(call.shared_scratch + scales_offset_);
    call.workers.split(rows_, 2.0 * depth, [&](Index begin, Index end, int) {
      for (Index row = begin; row < end; ++row) {
        ops.quantize_blocks(call.input(0) + row * depth, depth / blocks, blocks, left + row * stride_, plane_,
                            scales + 2 * row * blocks);
        if (dot_ == ByteDot::Widening) ops.widen_row(left + row * stride_, 2 * plane_);
      }
    });
    for_each_block(call, strips, [&](Span rows, const Strips& some, const Target& target, int) {
      ops.multiply_nibbles({.data = left + rows.begin * stride_,
                            .stride = stride_,
                            .count = rows.size(),
                            .scales = scales + 2 * rows.begin * blocks},
                           some, target, dot_);
    });
  }

 private:
  ByteDot dot_;
  Index plane_;
  Index stride_;
  std::size_t left_offset_;
  std::size_t scales_offset_;
};

/// A few rows widen the codes in registers. More share a panel that is widened into the cache.
class WideningProduct final : public ScaledProduct {
 public:
  explicit WideningProduct(const KernelSpec& spec)
      : ScaledProduct(spec),
        in_word_(32 / packer_.layout.bits),
        panel_columns_(simd_table<GemmKernels>().panel_vectors * packer_.lanes) {
    traits.algorithm = std::to_string(packer_.layout.bits) + " bits by float32";
    if (rows_ <= kFewRows) padded_offset_ = traits.reserve_shared(rows_ * words() * in_word_ * sizeof(float));
    if (rows_ > kFewRows) traits.thread_scratch_bytes = kPanelSteps * panel_columns_ * sizeof(float);
  }

  void run(const KernelCall& call) const override {
    const Strips strips = scaled_strips(call);
    const Index depth = packer_.depth, padded_depth = words() * in_word_;
    if (rows_ > kFewRows) {
      return for_each_block(call, strips, [&](Span rows, const Strips& some, const Target& target, int thread) {
        multiply_panels(call.input(0) + rows.begin * depth, rows.size(), some, target, call.scratch(thread));
      });
    }
    auto* const padded = reinterpret_cast<float*>(call.shared_scratch + padded_offset_);
    for (Index row = 0; row < rows_ && padded_depth > depth; ++row) {
      std::fill(std::copy_n(call.input(0) + row * depth, depth, padded + row * padded_depth),
                padded + (row + 1) * padded_depth, 0.0F);
    }
    const Rows rows{padded_depth > depth ? padded : call.input(0), rows_, padded_depth, padded_depth};
    for_each_block(call, strips, [&](Span, const Strips& some, const Target& target, int) {
      simd_table<WideningOps>().multiply_few_rows(rows, some, target);
    });
  }

 private:
  static constexpr Index kPanelSteps = 256;

  void multiply_panels(const float* left, Index rows, const Strips& strips, const Target& target, float* panel) const {
    const Index depth = packer_.depth, deepest = Span::largest(depth, ceil_div(depth, kPanelSteps), kLineFloats);
    for (Index column = 0; column < strips.columns; column += panel_columns_) {
      Strips some = strips;
      some.data += column / packer_.lanes * strips.stride;
      some.columns = std::min(panel_columns_, strips.columns - column);
      const Target finished = offset_target(target, 0, column),
                   partial{.data = finished.data, .stride = finished.stride};
      for (Index k = 0; k < depth; k += deepest) {
        const Index steps = std::min(deepest, depth - k);
        simd_table<WideningOps>().widen(some, k / in_word_, ceil_div(steps, in_word_), panel);
        simd_table<GemmKernels>().multiply({left + k, rows, steps, depth},
                                           {panel, round_up(some.columns, packer_.lanes), some.columns, panel},
                                           k + steps == depth ? finished : partial, k > 0);
      }
    }
  }

  Index in_word_;
  Index panel_columns_;
  std::size_t padded_offset_ = 0;
};

}  // namespace

KernelPtr make_quantized_product(const KernelSpec& spec) {
  const auto& [format, transposed] = spec.anchor().as<QuantizedMatMulAttrs>();
  const Index block = transposed ? format.block_columns : format.block_rows;
  if (format.integer_products && format.bits == 4 && block % 32 == 0 && spec.operand(0).shape.back() % block == 0) {
    return std::make_unique<NibbleProduct>(spec);
  }
  return std::make_unique<WideningProduct>(spec);
}

}  // namespace weft::cpu
