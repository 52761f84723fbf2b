// IntegerMatMul. The weights become unsigned and the rows signed, which is the pair that dot instructions take.
#include <algorithm>

#include "backend/cpu/quantized/quantized_kernels.h"
#include "backend/cpu/quantized/strip_product.h"
#include "backend/cpu/simd/simd_target.h"

namespace weft::cpu {
namespace {

/// The range of a matrix's codes, stored after its strips. The lowest is subtracted from each code, so that a range
/// under 128 can use `ByteDot::SevenBit`.
struct CodeRange {
  std::uint8_t low;
  std::uint8_t high;
};

const CodeRange& range_after(const StripPacker& packer, const void* strips) {
  return *reinterpret_cast<const CodeRange*>(static_cast<const std::byte*>(strips) + packer.bytes());
}

/// Finds the range in runs of a fixed length, which compilers vectorize.
CodeRange range_of(std::span<const std::uint8_t> codes, std::uint8_t flip) {
  constexpr std::size_t kRun = 1024;
  std::uint8_t low = 255, high = 0;
  const auto take = [&](auto run) {
    for (const std::uint8_t code : run) {
      low = std::min<std::uint8_t>(code ^ flip, +low);
      high = std::max<std::uint8_t>(code ^ flip, +high);
    }
  };
  for (; codes.size() >= kRun; codes = codes.subspan(kRun)) take(codes.first<kRun>());
  take(codes);
  return {low, high};
}

void pack_integer_weights(const StripPacker& packer, const std::uint8_t* codes, const std::uint8_t* zeros,
                          bool has_one_zero, std::int32_t* packed) {
  const Index columns = packer.layout.columns, lanes = packer.lanes;
  const CodeRange range = range_of({codes, static_cast<std::size_t>(packer.depth * columns)}, packer.flip);
  packer.pack(codes, range.low, packed);
  *reinterpret_cast<CodeRange*>(reinterpret_cast<std::byte*>(packed) + packer.bytes()) = range;
  for (Index column = 0; column < columns; ++column) {
    std::int32_t* const header = packed + packer.header_of(column, 0);
    header[0] = (zeros[has_one_zero ? 0 : column] ^ packer.flip) - range.low;
    std::int64_t sum = -packer.depth * header[0];
    for (Index word = 0; word < packer.layout.block_words; ++word) {
      const auto four = static_cast<std::uint32_t>(header[(2 + word) * lanes]),
                 pairs = (four & 0x00ff00ff) + (four >> 8 & 0x00ff00ff);
      sum += (pairs & 0xffff) + (pairs >> 16);
    }
    header[lanes] = static_cast<std::int32_t>(sum);
  }
}

class IntegerProduct final : public StripProduct {
 public:
  IntegerProduct(const KernelSpec& spec, const TensorType& right)
      : StripProduct(spec, {right.dtype, 8, right.shape[0], right.shape[1], false, right.shape[0], 2}),
        words_(round_up(packer_.layout.block_words, packer_.lanes)),
        flip_(spec.operand(0).dtype == DType::UInt8 ? 0x80 : 0),
        as_floats_(spec.anchor().dtype() == DType::Float32),
        allows_instruction_(spec.options.allows("dot_instruction")) {
    traits.algorithm = "int8";
    const bool may_widen = simd_table<QuantizedOps>().choose_dot(false, allows_instruction_) == ByteDot::Widening;
    traits.reserve_shared(rows_ * words_ * (may_widen ? 2 : 1) * sizeof(std::int32_t));
    sums_offset_ = traits.reserve_shared(rows_ * sizeof(std::int32_t));
    const bool has_one_zero = spec.operand(3).elements() == 1;
    const auto pack = [packer = packer_, has_one_zero](const void* const* operands, std::int32_t* packed) {
      pack_integer_weights(packer, static_cast<const std::uint8_t*>(operands[1]),
                           static_cast<const std::uint8_t*>(operands[3]), has_one_zero, packed);
    };
    const auto unpack = [packer = packer_](const void* packed, void* codes) {
      packer.unpack(static_cast<const std::int32_t*>(packed), range_after(packer, packed).low, codes);
    };
    take_weights(spec, {1, 3}, layout_of("integer", {}), sizeof(CodeRange), pack, unpack);
  }

  void run(const KernelCall& call) const override {
    const QuantizedOps& ops = simd_table<QuantizedOps>();
    const Strips strips = strips_for(call);
    const CodeRange range = range_after(packer_, strips.data);
    const ByteDot dot = ops.choose_dot(range.high - range.low < 128, allows_instruction_);
    const Index depth = packer_.depth, stride = dot == ByteDot::Widening ? 2 * words_ : words_;
    auto* const left = call.shared<std::int32_t>();
    auto* const sums = reinterpret_cast<std::int32_t*>(call.shared_scratch + sums_offset_);
    call.workers.split(rows_, static_cast<double>(depth) / 4, [&](Index begin, Index end, int) {
      for (Index row = begin; row < end; ++row) {
        sums[row] = ops.copy_signed(call.input<std::uint8_t>(0) + row * depth, depth, flip_, left + row * stride);
        if (dot == ByteDot::Widening) ops.widen_row(left + row * stride, words_);
      }
    });
    const auto zero_point = static_cast<std::int8_t>(*call.input<std::uint8_t>(2) ^ flip_);
    for_each_block(call, strips, [&](Span rows, const Strips& some, const Target& target, int) {
      ops.multiply_bytes({left + rows.begin * stride, stride, rows.size(), sums + rows.begin, zero_point}, some, target,
                         dot, as_floats_);
    });
  }

 private:
  /// The 32-bit words in a row of the left operand, rounded up to whole vectors.
  Index words_;
  std::uint8_t flip_;
  bool as_floats_;
  bool allows_instruction_;
  std::size_t sums_offset_;
};

}  // namespace

KernelPtr make_integer_product(const KernelSpec& spec) {
  return std::make_unique<IntegerProduct>(spec, spec.operand(1));
}

}  // namespace weft::cpu
