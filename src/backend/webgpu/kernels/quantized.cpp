// Products with weights of 4, 8 or 16 bits. The codes stay on the device as their file has them, and are widened as
// they are read.
#include "backend/webgpu/kernels/composites.h"
#include "backend/webgpu/kernels/product.h"

namespace weft::webgpu {
namespace {

/// Declares `fn NAME(at)` and `fn four_NAME(at)`, which give an operand's codes: as f32 if they are halves, else as
/// i32.
void add_codes(KernelSource& shader, const Kernel& kernel, const std::string& name, int operand, int bits = 8) {
  const TensorType& type = kernel.out[kernel.node().inputs[operand]].type;
  const ValueId value = kernel.input(operand);
  shader.set("name", name).set("word", shader.reader(value));
  shader.set("bits", bits).set("in_word", 32 / bits).set("largest", (1 << bits) - 1);
  if (type.dtype == DType::Int32) {
    shader.set("words", shader.reader(value, 4)).add(R"(fn $name(at: u32) -> i32 { return $word(at); }
fn four_$name(at: u32) -> vec4<i32> { return $words(at); })");
  } else if (type.dtype == DType::Float16) {
    shader.add(R"(fn $name(at: u32) -> f32 { return unpack2x16float($word(at / 2u))[at % 2u]; }
fn four_$name(at: u32) -> vec4<f32> {
  return vec4(unpack2x16float($word(at / 2u)), unpack2x16float($word(at / 2u + 1u)));
})");
  } else {
    shader.set("sign", type.dtype == DType::Int8 ? "128" : "0")
        .add(R"(fn $name(at: u32) -> i32 { return four_$name(at).x; }
fn four_$name(at: u32) -> vec4<i32> {
  let shifted = vec4($word(at / $in_word) >> (at % $in_word * $bits)) >> (vec4<u32>(0, 1, 2, 3) * $bits);
  return (vec4<i32>(shifted & vec4($largest)) ^ vec4($sign)) - $sign;
})");
  }
}

/// Declares `fn weights(at)` and `fn four_weights(at)`, over the elements of a matrix with these columns.
void add_weights(KernelSource& shader, const Kernel& kernel, std::int64_t columns) {
  const BlockFormat& format = kernel.node().as<QuantizedMatMulAttrs>().format;
  add_codes(shader, kernel, "codes", 1, format.bits);
  shader.set("scales", shader.reader(kernel.input(2)));
  shader.set("zero", shader.reader(kernel.input(3)) + (kernel.input_shape(3).elements() == 1 ? "(0u)" : "(block)"));
  shader.set("length", columns).set("block_rows", format.block_rows).set("block_columns", format.block_columns);
  shader.set("blocks_across", ceil_div(columns, format.block_columns));
  shader.set("widened", format.block_columns % 4 == 0 || format.block_columns >= columns
                            ? "(four - first.y) * first.x"
                            : "(four - vec4(first.y, form(at + 1u).y, form(at + 2u).y, form(at + 3u).y)) * "
                              "vec4(first.x, form(at + 1u).x, form(at + 2u).x, form(at + 3u).x)");
  shader.add(R"(fn form(at: u32) -> vec2<f32> {
  let block = at / $length / $block_rows * $blocks_across + at % $length / $block_columns;
  return vec2($scales(block), $zero);
}
fn weights(at: u32) -> f32 { return (f32(codes(at)) - form(at).y) * form(at).x; }
fn four_weights(at: u32) -> vec4<f32> {
  let four = vec4<f32>(four_codes(at));
  let first = form(at);
  return $widened;
})");
}

// A step of decoding is bound by the reading of the weights. So neighbouring threads read neighbouring words of a row.
void multiply_by_rows(const Kernel& kernel, std::int64_t columns, std::int64_t depth) {
  const auto term = [&](KernelSource& source) {
    add_weights(source, kernel, depth);
    source.set("x", source.reader(kernel.input(0), 4)).set("columns", columns).set("depth", depth);
    return source.expand(R"(  let left = o / $columns * $depth + r * 8u;
  let right = o % $columns * $depth + r * 8u;
  return dot($x(left), four_weights(right)) + dot($x(left + 4u), four_weights(right + 4u));)");
  };
  emit_reduction(kernel.out, kernel.task,
                 {kernel.task.count, depth / 8, false, 1, DType::Float32, ReduceOp::Sum, term});
}

}  // namespace

void lower_quantized_matmul(const Kernel& kernel) {
  const QuantizedMatMulAttrs& attrs = kernel.node().as<QuantizedMatMulAttrs>();
  const std::int64_t depth = kernel.input_shape(0).back(), columns = kernel.node().shape().back();
  const std::int64_t rows = kernel.node().type.elements() / columns;
  if (attrs.transposed && rows < 4 && depth % 8 == 0) return multiply_by_rows(kernel, columns, depth);
  Shader shader(kernel);
  add_weights(shader, kernel, attrs.transposed ? depth : columns);
  Factor weights = matrix_factor(kernel.input(1), columns, depth, attrs.transposed);
  weights.reader = "weights";
  multiply(shader, {1, rows, columns, depth, matrix_factor(kernel.input(0), rows, depth, true), weights, 0, columns});
}

void lower_integer_matmul(const Kernel& kernel) {
  const std::int64_t depth = kernel.input_shape(0).back(), columns = kernel.node().shape().back();
  const std::int64_t rows = kernel.node().type.elements() / columns;
  Shader shader(kernel);
  const char* const kNames[] = {"a_codes", "b_codes", "a_zero", "b_zero"};
  for (int operand = 0; operand < 4; ++operand) add_codes(shader, kernel, kNames[operand], operand);
  const bool has_one_zero = kernel.input_shape(3).elements() == 1;
  shader.set("zeros", has_one_zero ? 1 : columns).set("four_zeros", has_one_zero ? "b_zero" : "four_b_zero");
  shader.add(R"(fn centred_a(at: u32) -> i32 { return a_codes(at) - a_zero(0u); }
fn four_centred_a(at: u32) -> vec4<i32> { return four_a_codes(at) - a_zero(0u); }
fn centred_b(at: u32) -> i32 { return b_codes(at) - b_zero(at % $zeros); }
fn four_centred_b(at: u32) -> vec4<i32> { return four_b_codes(at) - $four_zeros(at % $zeros); })");
  Factor left = matrix_factor(kernel.input(0), rows, depth, true);
  Factor right = matrix_factor(kernel.input(1), columns, depth, false);
  left.reader = "centred_a";
  right.reader = "centred_b";
  multiply(shader, {1, rows, columns, depth, left, right, 0, columns});
}

}  // namespace weft::webgpu
