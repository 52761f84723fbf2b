#include "backend/webgl/kernels/kernels.h"
#include "backend/webgl/kernels/tiles.h"

namespace weft::webgl {
namespace {

// Sets `$name` to the first row of the operand's matrix for `batch`.
void find_matrix(KernelSource& source, std::string_view name, const Shape& operand, const Shape& batches) {
  const std::string matrix = source.index({batches, broadcast_strides(operand.drop_last(2), batches)}, "batch");
  source.set(name, matrix + " * " + source.size(operand[operand.size() - 2]));
}

// For a transposed left operand, of which a texel holds four of the fragment's rows at one position along the depth.
void draw_outer_products(DrawEmitter& out, const Task& task, Tiles& tiles) {
  const Shape &a_shape = out.operand_shape(task, 0), &b_shape = out.operand_shape(task, 1);
  const TexelReader a(out, tiles.source, task.operands[0].value, a_shape.back() / 4,
                      TexelReader::Needs::OneRunToABlock);
  const TexelReader b(out, tiles.source, task.operands[1].value, b_shape.back() / 4,
                      TexelReader::Needs::OneRunToABlock);
  const std::string find =
      a.find("a${j}", "(a_row + 4u * k + uint($j))") + b.find("b${j}", "(b_row + 4u * k + uint($j))");
  std::string text = "uint a_row = $a_matrix, b_row = $b_matrix;\nfor (uint k = first; k < last; k++) {\n";
  text += tiles.repeat(4, [&](int) { return find; });
  text += tiles.outer_products(b.fetch("b${j}_start + column", "b${j}_layer"),
                               a.fetch("a${j}_start + (row >> 2) + uint($q)", "a${j}_layer"));
  tiles.draw(text + "}");
}

void draw_inner_products(DrawEmitter& out, const Task& task, Tiles& tiles, bool transposed) {
  const std::int64_t depth = out.operand_shape(task, 0).back() / 4, b_line = out.operand_shape(task, 1).back() / 4;
  const TexelReader a(out, tiles.source, task.operands[0].value, depth, TexelReader::Needs::WholeRuns);
  const TexelReader b(out, tiles.source, task.operands[1].value, b_line, TexelReader::Needs::Plain);
  tiles.source.set_size("b_line", b_line);
  std::string text = "uint a_row = $a_matrix + row, weights = $b_matrix * $b_line + ";
  text += transposed ? "column * 4u * $b_line;\n" : "column;\n";
  text += tiles.for_each_row(a.find("a${j}", "(a_row + uint($j) * $spacing)"));
  text += "for (uint k = first; k < last; k++) {\nuint at = weights + ";
  text += transposed ? "k;\n" : "k * 4u * $b_line;\n";
  text += tiles.repeat(4, [&](int) { return "$V b$j = $as(" + b.fetch("at + uint($j) * $b_line") + ");\n"; });
  const std::string texel = "$V a$j = $as(" + a.fetch("a${j}_start + k", "a${j}_layer") + ");\n";
  if (out.node(task).dtype() == DType::Float32) {
    text += "mat4 w = mat4(b0, b1, b2, b3);\n";
    text += tiles.for_each_row(texel + (transposed ? "sum$j += a$j * w;\n" : "sum$j += w * a$j;\n"));
  } else {
    text += tiles.for_each_row(texel + "sum$j += a$j.x * b0 + a$j.y * b1 + a$j.z * b2 + a$j.w * b3;\n");
  }
  tiles.draw(text + "}");
}

}  // namespace

void draw_matmul(DrawEmitter& out, const Task& task) {
  const MatMulAttrs attrs = out.node(task).as<MatMulAttrs>();
  const Shape &a = out.operand_shape(task, 0), &y = out.node(task).shape();
  const Shape batches = y.drop_last(2);
  const std::int64_t depth = a[a.size() - (attrs.transpose_a ? 2 : 1)] / 4;
  Tiles tiles(out, task, {batches.elements(), y[y.size() - 2], y.back(), depth, 1, attrs.transpose_a ? 1 : 0});
  find_matrix(tiles.source, "a_matrix", a, batches);
  find_matrix(tiles.source, "b_matrix", out.operand_shape(task, 1), batches);
  if (attrs.transpose_a) return draw_outer_products(out, task, tiles);
  draw_inner_products(out, task, tiles, attrs.transpose_b);
}

}  // namespace weft::webgl
