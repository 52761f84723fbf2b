// Ops on 8-bit codes, and those that make and undo them.
#include "onnx/op_call.h"
#include "onnx/ops/quantization.h"
#include "weft/ops/math.h"
#include "weft/ops/nn.h"
#include "weft/ops/shape.h"

namespace weft::onnx {
namespace {

LinearQuantization quantization_of_node(const OpCall& c) {
  // Without an axis, ONNX Runtime's own versions of these ops have one scale.
  return {c[1], c.optional(2), c.has_attr("axis") ? c.int_attr("axis") : 1, c.int_attr("block_size")};
}

Tensor quantize_linear_op(OpCall& c) {
  // Only the file tells a zero point of 4 bits from one of 8.
  const DataType type = c.has(2) ? c.declared_type(2) : c.type_attr("output_dtype");
  if (c.int_attr("output_dtype") == 0 && type == DataType::Undefined)
    return quantize_linear(c[0], quantization_of_node(c));
  return quantize_linear(c[0], quantization_of_node(c),
                         type != DataType::Undefined ? type : c.type_attr("output_dtype"));
}

Tensor dequantize_linear_op(OpCall& c) {
  if (!is_integer(c[0].dtype())) fail("the codes must be integers, and not {}", c[0].dtype());
  const Tensor values = dequantize_linear(c[0], quantization_of_node(c));
  return c.int_attr("output_dtype") == 0 ? values : cast_to(values, c.type_attr("output_dtype"));
}

Tensors dynamic_quantize_linear_op(OpCall& c) {
  const auto [codes, scale, zero_point] = quantize_dynamically(c[0]);
  return {codes, scale, zero_point};
}

const Tensor& byte_codes(const OpCall& c, int input) {
  const DType dtype = c[input].dtype();
  if (dtype != DType::Int8 && dtype != DType::UInt8) fail("input {} must be int8 or uint8, and not {}", input, dtype);
  return c[input];
}

Tensor matmul_integer_op(OpCall& c) {
  return matmul_of_codes(byte_codes(c, 0), byte_codes(c, 1), c.optional(2), c.optional(3));
}

Tensor scaled_sums(const Tensor& sums, const Tensor& scale, const Tensor& bias = {}) {
  const Tensor values = cast(sums, DType::Float32) * (scale.size() == 1 ? reshape(scale, {}) : scale);
  return bias.defined() ? values + bias : values;
}

Tensor qlinear_matmul_op(OpCall& c) {
  enum : std::uint8_t { A, AScale, AZero, B, BScale, BZero, YScale, YZero };
  const Tensor sums = matmul_of_codes(byte_codes(c, A), byte_codes(c, B), c[AZero], c[BZero]);
  return quantize_linear(scaled_sums(sums, for_each_row(c[AScale]) * c[BScale] / c.scalar(YScale)),
                         {1.0F, c.scalar(YZero)});
}

Tensor matmul_integer_to_float_op(OpCall& c) {
  enum : std::uint8_t { A, B, AScale, BScale, AZero, BZero, Bias };
  const Tensor sums = matmul_of_codes(byte_codes(c, A), byte_codes(c, B), c.optional(AZero), c.optional(BZero));
  return scaled_sums(sums, for_each_row(c[AScale]) * c[BScale], c.optional(Bias));
}

Tensor dynamic_quantize_matmul_op(OpCall& c) {
  enum : std::uint8_t { A, B, BScale, BZero, Bias };
  const auto [codes, scale, zero_point] = quantize_dynamically(c[A]);
  return scaled_sums(matmul_of_codes(codes, byte_codes(c, B), zero_point, c.optional(BZero)), scale * c[BScale],
                     c.optional(Bias));
}

Tensor quantized_gemm_op(OpCall& c) {
  enum : std::uint8_t { A, AScale, AZero, B, BScale, BZero, Bias, YScale, YZero };
  const auto operand = [&](int input, std::string_view flag) {
    const Tensor& codes = of_rank(byte_codes(c, input), 2, "each operand");
    return c.bool_attr(flag) ? transpose(codes) : codes;
  };
  Tensor sums = matmul_of_codes(operand(A, "transA"), operand(B, "transB"), c.scalar(AZero), c[BZero]);
  if (c.has(Bias)) sums += c[Bias];
  const Tensor scale = c.float_attr("alpha") * c.scalar(AScale) * c[BScale];
  if (!c.has(YScale)) return scaled_sums(sums, scale);
  return quantize_linear(scaled_sums(sums, scale / c.scalar(YScale)), {1.0F, c.scalar(YZero)});
}

// The QLinear ops list each tensor's scale and zero point right after it.

Tensor dequantized_input(const OpCall& c, int input) {
  return dequantize_linear(byte_codes(c, input), {c.scalar(input + 1), c.optional(input + 2)});
}

/// To the type of the codes in input `like`.
Tensor requantized(const OpCall& c, const Tensor& x, int scale, int like = 0) {
  const DataType type = c[like].dtype() == DType::Int8 ? DataType::Int8 : DataType::UInt8;
  return quantize_linear(x, {c.scalar(scale), c.optional(scale + 1)}, type);
}

Tensor qlinear_add_op(OpCall& c) { return requantized(c, dequantized_input(c, 0) + dequantized_input(c, 3), 6); }
Tensor qlinear_mul_op(OpCall& c) { return requantized(c, dequantized_input(c, 0) * dequantized_input(c, 3), 6); }
Tensor qlinear_sigmoid_op(OpCall& c) { return requantized(c, sigmoid(dequantized_input(c, 0)), 3); }

Tensor qlinear_leaky_relu_op(OpCall& c) {
  return requantized(c, leaky_relu(dequantized_input(c, 0), c.float_attr("alpha")), 3);
}

Tensor qlinear_concat_op(OpCall& c) {
  Tensors parts;
  for (int input = 2; input < c.count(); input += 3) parts.push_back(dequantized_input(c, input));
  return requantized(c, concat(parts, c.small_attr("axis")), 0, 2);
}

constexpr OpDef kQuantizationOps[] = {
    // `saturate` concerns only the 8-bit floats.
    {"QuantizeLinear com.microsoft.QuantizeLinear",
     {1},
     3,
     "axis block_size=0 output_dtype=0 precision=0|1 saturate",
     quantize_linear_op},
    {"DequantizeLinear com.microsoft.DequantizeLinear",
     {1},
     3,
     "axis block_size=0 output_dtype=0",
     dequantize_linear_op},
    {"DynamicQuantizeLinear", {11}, 1, "", dynamic_quantize_linear_op},
    {"MatMulInteger", {10}, 4, "", matmul_integer_op},
    {"QLinearMatMul", {10}, 8, "", qlinear_matmul_op},
    {"com.microsoft.MatMulIntegerToFloat", {1}, 7, "", matmul_integer_to_float_op},
    {"com.microsoft.DynamicQuantizeMatMul", {1}, 5, "", dynamic_quantize_matmul_op},
    {"com.microsoft.QGemm", {1}, 9, "alpha=1 transA transB", quantized_gemm_op},
    {"com.microsoft.QLinearAdd", {1}, 8, "", qlinear_add_op},
    {"com.microsoft.QLinearMul", {1}, 8, "", qlinear_mul_op},
    {"com.microsoft.QLinearSigmoid", {1}, 5, "", qlinear_sigmoid_op},
    {"com.microsoft.QLinearLeakyRelu", {1}, 5, "alpha=0.01", qlinear_leaky_relu_op},
    {"com.microsoft.QLinearConcat", {1}, kManyInputs, "axis!", qlinear_concat_op},
};

}  // namespace

OpDefs quantization_ops() { return kQuantizationOps; }

}  // namespace weft::onnx
