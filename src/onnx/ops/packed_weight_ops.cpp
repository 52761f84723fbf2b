// Ops on weights of a few bits, with a scale for each block.
#include "core/quantized.h"
#include "core/rounding.h"
#include "engine/record.h"
#include "onnx/op_call.h"
#include "onnx/ops/quantization.h"
#include "ops/index_check.h"
#include "weft/ops/creation.h"
#include "weft/ops/indexing.h"
#include "weft/ops/linalg.h"
#include "weft/ops/logic.h"
#include "weft/ops/math.h"
#include "weft/ops/shape.h"

namespace weft::onnx {
namespace {

/// A host kernel, since elementwise kernels are slow along an axis of only two or four codes.
template <int Bits, BitOrder Order = BitOrder::LowFirst>
Tensor unpacked_as(const Tensor& bytes) {
  constexpr int kCodesInByte = 8 / Bits;
  const auto run = [](std::span<const ArrayView> inputs, const TensorType& type, void* output) {
    unpack_codes<Bits, Order>(inputs[0].as<std::uint8_t>(), type.elements(), static_cast<float*>(output));
  };
  static const auto kernel = std::make_shared<const HostKernel>(HostKernel{.name = "UnpackCodes", .run = run});
  if (bytes.dtype() != DType::UInt8) fail("packed codes must be uint8, and not {}", bytes.dtype());
  const Shape shape = bytes.shape().with(-1, bytes.dim(-1) * kCodesInByte);
  return record({Prim::Host, {shape, DType::Float32}, HostAttrs{kernel}}, {bytes});
}

/// The codes in the bytes of the last axis, as float32.
Tensor unpacked_codes(const Tensor& bytes, int bits) {
  return bits == 2 ? unpacked_as<2>(bytes) : bits == 4 ? unpacked_as<4>(bytes) : unpacked_as<8>(bytes);
}

float middle_code(int bits) { return static_cast<float>(1 << (bits - 1)); }

std::int64_t positive_attr(const OpCall& c, std::string_view name) {
  const int value = c.small_attr(name);
  if (value < 1) fail("attribute '{}' must be positive, and is {}", name, value);
  return value;
}

int bits_of_codes(const OpCall& c) {
  const int bits = c.small_attr("bits");
  if (bits != 2 && bits != 4 && bits != 8) fail("codes of {} bits are not supported", bits);
  return bits;
}

/// `weights` has a row for each output.
Tensor times_rows(const Tensor& a, const Tensor& weights) {
  if (a.rank() == 1) return squeeze(times_rows(expand_dims(a), weights), 0);
  return matmul(a, weights, false, true);
}

Tensor matmul_n_bits_op(OpCall& c) {
  enum : std::uint8_t { A, Codes, Scales, ZeroPoints, GroupIndex, Bias };
  if (c.has(GroupIndex)) fail("the input g_idx is not supported");
  const std::int64_t terms = positive_attr(c, "K"), rows = positive_attr(c, "N"),
                     block = positive_attr(c, "block_size");
  const std::int64_t blocks = ceil_div(terms, block);
  const int bits = bits_of_codes(c);
  if (c[Codes].dtype() != DType::UInt8) fail("packed codes must be uint8, and not {}", c[Codes].dtype());
  if (block * bits % 8 != 0) fail("a block of {} codes of {} bits does not fill whole bytes", block, bits);
  if (c[A].rank() == 0 || c[A].dim(-1) != terms) fail("the input has shape {}, and K is {}", c[A].shape(), terms);
  const Shape matrix{rows, blocks * block};
  const auto for_blocks = [&](const Tensor& x) { return reshape(cast(x, DType::Float32), {rows, blocks}); };
  Tensor zero_points = middle_code(bits);
  if (c.has(ZeroPoints)) {
    const Tensor given = reshape(c[ZeroPoints], {rows, -1});
    zero_points =
        for_blocks(is_floating(given.dtype()) ? given : slice_axis(unpacked_codes(given, bits), 1, 0, blocks));
  }
  // `accuracy_level` is the least precision that the model allows for the input of the product. Level 4 is int8.
  constexpr int kInt8Level = 4;
  const BlockFormat format{bits, 1, block, c.has_attr("accuracy_level") && c.int_attr("accuracy_level") == kInt8Level};
  const Tensor weights =
      record({Prim::Dequantize, {matrix}, format},
             {reshape(c[Codes], matrix.with(1, matrix[1] * bits / 8)), for_blocks(c[Scales]), zero_points});
  Paddings tail(c[A].rank());
  tail.back().second = matrix[1] - terms;
  const Tensor product = times_rows(terms == matrix[1] ? c[A] : pad(c[A], tail), weights);
  return c.has(Bias) ? product + c[Bias] : product;
}

/// The values of bitsandbytes's sixteen codes: a 4-bit float, or the quantiles of a normal distribution.
Tensor four_bit_levels(bool is_normal) {
  if (is_normal) {
    return tensor({-1.0F, -0.6961928F, -0.52507305F, -0.39491749F, -0.28444138F, -0.18477343F, -0.091050036F, 0.0F,
                   0.0795803F, 0.1609302F, 0.2461123F, 0.33791524F, 0.44070983F, 0.562617F, 0.72295684F, 1.0F});
  }
  const Tensor sizes = tensor({0.0F, 0.0625F, 8.0F, 12.0F, 4.0F, 6.0F, 2.0F, 3.0F}) / 12.0F;
  return concat({sizes, -sizes});
}

Tensor matmul_bnb4_op(OpCall& c) {
  const std::int64_t terms = positive_attr(c, "K"), rows = positive_attr(c, "N");
  const Tensor codes = slice_axis(unpacked_as<4, BitOrder::HighFirst>(flatten(c[1])), 0, 0, rows * terms);
  // Four bits cannot be out of range, and a check would keep the plan from folding the weights.
  const Tensor levels =
      gather(four_bit_levels(c.bool_attr("quant_type")), cast(codes, DType::Int32), 0, 0, OutOfRange::Zero);
  const Tensor weights =
      dequantize_linear(levels, {.scale = flatten(c[2]), .axis = 0, .block_size = positive_attr(c, "block_size")});
  return times_rows(c[0], reshape(weights, {rows, terms}));
}

/// Only what is gathered is unpacked, as the table is often the largest weight of a model.
Tensor gather_block_quantized_op(OpCall& c) {
  enum : std::uint8_t { Data, Indices, Scales, ZeroPoints };
  const Tensor& data = c[Data];
  const int axis = c.axis_attr("gather_axis", data.rank()), block_axis = c.axis_attr("quantize_axis", data.rank());
  const std::int64_t block = positive_attr(c, "block_size"), length = data.dim(axis);
  const int bits = bits_of_codes(c);
  const DataType type = c.declared_type(0);
  if (type != DataType::UInt8 && type != DataType::UInt4 && type != DataType::Int4) {
    fail("the data must be a weight of type uint8, uint4 or int4");
  }
  const bool is_packed = type == DataType::UInt8;
  if (is_packed && (axis != 0 || block_axis != data.rank() - 1 || block_axis == 0)) {
    fail("uint8 data must be gathered along its first axis, and have its blocks along another, the last");
  }
  const Tensor given = in_range({}, c[Indices], {length}, -length), positions = where(given < 0, given + length, given);
  const auto pick = [&](const Tensor& table, const Tensor& at) { return gather(table, at, axis, 0, OutOfRange::Zero); };
  const Shape whole = is_packed ? data.shape().with(-1, data.dim(-1) * 8 / bits) : data.shape();
  const Shape scales = whole.with(block_axis, ceil_div(whole[block_axis], block));
  const Shape zero_points = is_packed ? scales.with(-1, ceil_div(scales.dim(-1) * bits, std::int64_t{8})) : scales;
  if (c[Scales].shape() != scales) fail("the scales must have shape {}, and have {}", scales, c[Scales].shape());
  if (c.has(ZeroPoints) && c[ZeroPoints].shape() != zero_points)
    fail("the zero points must have shape {}, and have {}", zero_points, c[ZeroPoints].shape());

  if (axis == block_axis) {
    const Tensor at = positions / block, codes = cast(pick(data, positions), DType::Float32);
    return (c.has(ZeroPoints) ? codes - cast(pick(c[ZeroPoints], at), DType::Float32) : codes) * pick(c[Scales], at);
  }
  Tensor codes = pick(data, positions), zero = c.has(ZeroPoints) ? pick(c[ZeroPoints], positions) : Tensor();
  if (is_packed) {
    codes = unpacked_codes(codes, bits);
    if (c.has(ZeroPoints)) zero = slice_axis(unpacked_codes(zero, bits), -1, 0, scales.dim(-1));
    if (!c.has(ZeroPoints)) codes -= middle_code(bits);
  }
  const int moved_axis = block_axis < axis ? block_axis : block_axis + positions.rank() - 1;
  return dequantize_linear(codes, {pick(c[Scales], positions), zero, moved_axis, block});
}

constexpr OpDef kPackedWeightOps[] = {
    {"com.microsoft.MatMulNBits",
     {1},
     6,
     "K! N! bits=4|2|8 block_size! accuracy_level weight_prepacked=0|",
     matmul_n_bits_op},
    {"com.microsoft.MatMulBnb4", {1}, 3, "K! N! block_size! quant_type!0|1 transB=1| training_mode", matmul_bnb4_op},
    {"com.microsoft.GatherBlockQuantized",
     {1},
     4,
     "bits=4|2|8 block_size=128 gather_axis=0 quantize_axis=1",
     gather_block_quantized_op},
};

}  // namespace

OpDefs packed_weight_ops() { return kPackedWeightOps; }

}  // namespace weft::onnx
