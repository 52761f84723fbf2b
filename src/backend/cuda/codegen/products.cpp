// MatMul and the three convolutions, each as a product with its own address functions.
#include "backend/cuda/codegen/emitter.h"
#include "backend/cuda/codegen/tiling.h"

namespace weft::cuda {
namespace {

// A smaller product loads an axis whose length varies as scalars, so that one kernel serves every length.
constexpr double kFewestFlopsForVectors = 1e8;

ProductOperand matrix_operand(const CudaEmitter& out, CudaSource& source, const Task& task, int index,
                              bool depth_is_last) {
  const plan::Load& load = task.operands[index];
  const Shape& shape = out.operand_shape(task, index);
  const int last = shape.rank() - 1;
  const int depth_axis = depth_is_last ? last : last - 1;
  const int row_axis = depth_is_last ? last - 1 : last;
  const int inner = load.strides[last] == 1 && shape[last] > 1 ? last : last - 1;
  bool aligned =
      load.strides[inner] == 1 && shape[inner] % 4 == 0 && load.offset % 4 == 0 &&
      !(out.varies(out.node(task).inputs[index], inner) && out.graph.flops(task.anchor) < kFewestFlopsForVectors);
  Ints batch_strides;
  for (int axis = 0; axis <= last; ++axis) {
    aligned &= axis == inner || shape[axis] == 1 || load.strides[axis] % 4 == 0;
    if (axis < last - 1) batch_strides.push_back(shape[axis] == 1 ? 0 : load.strides[axis]);
  }
  source.set("start", source.index({out.node(task).shape().drop_last(2), batch_strides}, "batch"));
  source.set_size("row_stride", load.strides[row_axis]).set_size("depth_stride", load.strides[depth_axis]);
  return {inner == depth_axis, aligned ? 4 : 1,
          source.expand("return PredicatedOffset{isize($start + row * $row_stride + k * $depth_stride), true};")};
}

ProductShape matmul_shape(const CudaEmitter& out, CudaSource& source, const Task& task) {
  const GraphNode& node = out.node(task);
  const MatMulAttrs& attrs = node.as<MatMulAttrs>();
  const int depth_axis = attrs.transpose_a ? -2 : -1;
  return {node.shape().drop_last(2).elements(),
          node.shape().dim(-2),
          node.shape().dim(-1),
          out.operand_shape(task, 0).dim(depth_axis),
          matrix_operand(out, source, task, 0, !attrs.transpose_a),
          matrix_operand(out, source, task, 1, attrs.transpose_b),
          out.varies(task.anchor, -2),
          out.varies(task.anchor, -1),
          out.varies(node.inputs[0], depth_axis)};
}

// An implicit GEMM. Each group of the convolution is one product of the batch, and the groups' columns lie side by side
// in the result.
ProductShape convolution_shape(const CudaEmitter& out, CudaSource& source, const Task& task) {
  const ConvShapes shapes(out, task);
  const std::int64_t in = shapes.group_inputs;
  const std::int64_t per_group = shapes.group_outputs;
  define_window(source, out.node(task).as<ConvAttrs>().window, shapes.x, shapes.y);
  source.set("groups", shapes.groups).set("inputs", in).set("outputs", per_group).set("y_channels", shapes.y.back());
  // `column` counts taps, and within each the channels of the group.
  const auto patches = [&](bool of_x, const char* pixel, const char* column) {
    source.set("find", of_x ? "tap_source" : "tap_reader").set("test", of_x ? "tap_is_inside" : "tap_has_reader");
    source.set("pixel", pixel).set("column", column).set("channels", of_x ? in : per_group);
    return source.expand(R"(const usize tap = $column / $channels;
return PredicatedOffset{isize(($find($pixel, tap) * $groups + batch) * $channels + $column % $channels),
  $test($pixel, tap)};)");
  };
  const ProductOperand by_output{
      false, width_for(per_group),
      source.expand("return PredicatedOffset{isize(k * $y_channels + batch * $outputs + row), true};")};
  const std::int64_t pixels = shapes.y.drop_last(1).elements();
  const ValueId image = out.node(task).inputs[0];
  const bool pixels_vary = out.varies(image, 0) || out.varies(image, 1) || out.varies(image, 2);
  switch (out.node(task).prim) {
    case Prim::Conv:
      return {shapes.groups, pixels,     per_group, shapes.taps * in, {true, width_for(in), patches(true, "row", "k")},
              by_output,     pixels_vary};
    case Prim::ConvGradFilter:
      return {shapes.groups,
              shapes.taps * in,
              per_group,
              pixels,
              {false, width_for(in), patches(true, "k", "row")},
              by_output,
              false,
              false,
              pixels_vary};
    default:
      return {shapes.groups,
              shapes.x.drop_last(1).elements(),
              in,
              shapes.taps * per_group,
              {true, width_for(per_group), patches(false, "row", "k")},
              {true, width_for(per_group),
               source.expand("return PredicatedOffset{isize((k / $outputs * $inputs + row) * $y_channels + "
                             "batch * $outputs + k % $outputs), true};")},
              pixels_vary};
  }
}

void emit_integer_product(CudaEmitter& out, CudaSource& source, const Task& task) {
  out.map_elements(source, task, 1, R"(
  const usize batch = i / $n / $m;
  u32 sum = 0;
  for (usize k = 0; k < $k; ++k)
    sum += u32($a[find_a(batch, i / $n % $m, k).offset]) * u32($b[find_b(batch, i % $n, k).offset]);
  return int(sum);)");
  out.launches.back().headers = {header::kWindows};
}

void print_multiplication(CudaSource& source, Precision precision, const ProductShape& shape, const Tiling& tiling) {
  const auto tile = [&](const ProductOperand& operand, std::int64_t side) {
    return fmt::format("Tile<{}, {}, {}, {}>", side, tiling.depth, operand.depth_is_inner, operand.width);
  };
  const std::int64_t steps = ceil_div(ceil_div(shape.k, tiling.depth), tiling.splits);
  source.line("const Product<{}, {}, {}, {}, {}, {}, {}, {}>", tile(shape.a, tiling.rows),
              tile(shape.b, tiling.columns), tiling.warps_m, tiling.warps_n, tiling.warps_k, tiling.stages,
              steps <= tiling.stages && !shape.k_varies ? steps : tiling.stages - 1,
              precision == Precision::Tf32   ? "kTf32"
              : precision == Precision::Bf16 ? "kBf16"
                                             : "kFloat32");
  source.set_size("splits", tiling.splits)
      .add("product{$m, $n, $k, $splits};\nproduct.multiply($a, $b, find_a, find_b);");
}

}  // namespace

void emit_product(CudaEmitter& out, const Task& task, const FusedRows* rows) {
  const bool is_matmul = out.node(task).is(Prim::MatMul);
  CudaSource source(out);
  const ProductShape shape = is_matmul ? matmul_shape(out, source, task) : convolution_shape(out, source, task);
  source.line("const auto find_a = [&](usize batch, usize row, usize k) {{ {} }};", shape.a.find);
  source.line("const auto find_b = [&](usize batch, usize row, usize k) {{ {} }};", shape.b.find);
  source.set("a", source.input(task.operands[0])).set("b", source.input(task.operands[1]));
  source.set_size("m", shape.m).set_size("n", shape.n).set_size("k", shape.k);
  if (out.node(task).dtype() == DType::Int32) return emit_integer_product(out, source, task);
  const Tiling tiling = choose_tiling(shape, rows != nullptr, out.target);
  const ValueId parts = tiling.splits > 1 ? out.scratch(tiling.splits * task.count, DType::Float32) : kNoValue;
  print_multiplication(source, out.precision, shape, tiling);
  if (rows != nullptr) {
    source.set("statements", rows->statements(source)).set("tile_rows", tiling.rows).set("threads", tiling.threads());
    source.add(R"(for (u32 m = local / $row_lanes; m < $tile_rows && product.m0 + m < $m; m += $threads / $row_lanes) {
const u32 lane = local % $row_lanes;
const usize row = product.batch * $m + product.m0 + m;
const bool live = true;
const auto product_at = [&](u32 column) { return unpacked(product.result<$row_width>(m, column)); };
$statements})");
  } else {
    const int width = std::min(out.map_width(task), width_for(shape.n));
    source.define_finish(parts != kNoValue ? storing_task(parts, 0, {}) : task, width);
    source.set("width", width).set_size("count", task.count);
    source.set_size("batch_stride", is_matmul ? shape.m * shape.n : shape.n);
    source.set_size("row_stride", is_matmul ? shape.n : shape.batch * shape.n);
    source.add(R"(product.for_each_result<$width>([&](usize m, usize n, auto a) {
  finish(product.split * $count + product.batch * $batch_stride + m * $row_stride + n, a);
});)");
  }
  KernelInfo info = rows != nullptr ? rows->info() : task.info;
  info.detail += fmt::format(" tiles of {}x{}", tiling.rows, tiling.columns);
  out.launches.push_back(source.launch(std::move(info), {header::kWindows, header::kReductions, header::kProduct},
                                       tiling.blocks(shape), tiling.threads()));
  out.launches.back().shared_bytes = tiling.shared_bytes(shape);
  if (parts != kNoValue) emit_sum_of_parts(out, task, parts, tiling.splits);
}

}  // namespace weft::cuda
