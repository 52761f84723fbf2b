// MatMul and the three convolutions, each as a product with its own address functions.
#include "backend/cuda/codegen/emitter.h"
#include "backend/cuda/codegen/tiling.h"

namespace weft::cuda {
namespace {

ProductOperand matrix_operand(const plan::Load& load, const Shape& shape, const Shape& batch, bool depth_is_last) {
  const int last = shape.rank() - 1;
  const int depth_axis = depth_is_last ? last : last - 1;
  const int row_axis = depth_is_last ? last - 1 : last;
  const int inner = load.strides[last] == 1 && shape[last] > 1 ? last : last - 1;
  bool aligned = load.strides[inner] == 1 && shape[inner] % 4 == 0 && load.offset % 4 == 0;
  Ints batch_strides;
  for (int axis = 0; axis <= last; ++axis) {
    aligned &= axis == inner || shape[axis] == 1 || load.strides[axis] % 4 == 0;
    if (axis < last - 1) batch_strides.push_back(shape[axis] == 1 ? 0 : load.strides[axis]);
  }
  return {inner == depth_axis, aligned ? 4 : 1,
          fmt::format("return Spot{{int({} + row * {} + k * {}), true}};",
                      IndexMap(batch, batch_strides).expression("batch"), load.strides[row_axis],
                      load.strides[depth_axis])};
}

ProductShape matmul_shape(const Emitter& out, const Task& task) {
  const GraphNode node = out.node(task);
  const bool transpose_a = node.as<MatMulAttrs>().transpose_a;
  const bool transpose_b = node.as<MatMulAttrs>().transpose_b;
  const Shape a = out.operand_shape(task, 0);
  const Shape batch = node.shape().drop_last(2);
  return {batch.elements(),
          node.shape().dim(-2),
          node.shape().dim(-1),
          a.dim(transpose_a ? -2 : -1),
          matrix_operand(task.operands[0], a, batch, !transpose_a),
          matrix_operand(task.operands[1], out.operand_shape(task, 1), batch, transpose_b)};
}

// A group is a batch. The batches lie side by side in the result.
ProductShape convolution_shape(const Emitter& out, const Task& task) {
  const ConvShapes shapes(out, task);
  const std::int64_t in = shapes.group_inputs;
  const std::int64_t per_group = shapes.group_outputs;
  const std::int64_t outputs = shapes.y.back();
  // `column` counts taps, and within each the channels of the group.
  const auto patches = [&](const char* function, const char* pixel, const char* column, std::int64_t channels) {
    return fmt::format(
        "const Spot spot = G::{0}({1}, G::tap({2} / {3})); return Spot{{int((spot.offset * {4} + batch) * {3} + {2} % "
        "{3}), spot.inside}};",
        function, pixel, column, channels, shapes.groups);
  };
  const ProductOperand by_output{
      false, width_for(per_group),
      fmt::format("return Spot{{int(k * {} + batch * {} + row), true}};", outputs, per_group)};
  const std::int64_t pixels = shapes.y.drop_last(1).elements();
  switch (out.graph[task.anchor].prim) {
    case Prim::Conv:
      return {shapes.groups,
              pixels,
              per_group,
              shapes.taps * in,
              {true, width_for(in), patches("source", "G::output(row)", "k", in)},
              by_output};
    case Prim::ConvGradFilter:
      return {shapes.groups,
              shapes.taps * in,
              per_group,
              pixels,
              {false, width_for(in), patches("source", "G::output(k)", "row", in)},
              by_output};
    default:
      return {shapes.groups,
              shapes.x.drop_last(1).elements(),
              in,
              shapes.taps * per_group,
              {true, width_for(per_group), patches("reader", "G::input(row)", "k", per_group)},
              {true, width_for(per_group),
               fmt::format("return Spot{{int((k / {0} * {1} + row) * {2} + batch * {0} + k % {0}), true}};", per_group,
                           in, outputs)}};
  }
}

void define_finders(Source& source, const ProductShape& shape) {
  source.line("const auto find_a = [](u32 batch, u32 row, u32 k) {{ {} }};", shape.a.find);
  source.line("const auto find_b = [](u32 batch, u32 row, u32 k) {{ {} }};", shape.b.find);
}

void emit_integer_product(Emitter& out, const Task& task, const ProductShape& shape) {
  Source source(out.graph);
  define_finders(source, shape);
  const std::string a = source.input(task.operands[0]);
  source.line("const auto dot = [&](u32 batch, u32 m, u32 n) {{ int sum = 0; for (u32 k = 0; k < {}; ++k)", shape.k);
  source.line("sum = plus(sum, times({}[find_a(batch, m, k).offset], {}[find_b(batch, n, k).offset]));", a,
              source.input(task.operands[1]));
  source.line("return splat<1>(sum); }};");
  out.emit_map(source, task, 1,
               fmt::format("dot(i / {0}, i / {1} % {2}, i % {1})", shape.m * shape.n, shape.n, shape.m),
               {header::kWindows});
}

void print_multiplication(Source& source, const Emitter& out, const Task& task, const ProductShape& shape,
                          const Tiling& tiling) {
  constexpr const char* kArithmetic[] = {"kFloat32", "kTf32", "kBf16"};
  const auto tile = [&](const ProductOperand& operand, std::int64_t side) {
    return fmt::format("Tile<{}, {}, {}, {}>", side, tiling.depth, operand.depth_is_inner, operand.width);
  };
  define_finders(source, shape);
  source.line("const Product<{}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}> product;", shape.m, shape.n, shape.k,
              tiling.splits, tile(shape.a, tiling.rows), tile(shape.b, tiling.columns), tiling.warps_m, tiling.warps_n,
              tiling.warps_k, tiling.stages, kArithmetic[static_cast<int>(out.precision)]);
  const std::string a = source.input(task.operands[0]);
  source.line("product.multiply({}, {}, find_a, find_b);", a, source.input(task.operands[1]));
}

}  // namespace

void emit_product(Emitter& out, const Task& task, const RowProgram* rows) {
  const GraphNode node = out.node(task);
  const bool is_matmul = node.is(Prim::MatMul);
  const ProductShape shape = is_matmul ? matmul_shape(out, task) : convolution_shape(out, task);
  if (node.dtype() == DType::Int32) return emit_integer_product(out, task, shape);
  const Tiling tiling = choose_tiling(shape, rows != nullptr, out.target);
  const ValueId parts = tiling.splits > 1 ? out.scratch(tiling.splits * task.count, DType::Float32) : kNoValue;
  const int width = width_for(shape.n);
  Source source(out.graph);
  if (!is_matmul) {
    const ConvShapes shapes(out, task);
    define_windows(source, node.as<ConvAttrs>().window, shapes.x, shapes.y);
  }
  print_multiplication(source, out, task, shape, tiling);
  if (rows != nullptr) {
    source.line("for (u32 m = threadIdx.x / {0}; m < {1} && product.m0 + m < {2}; m += {3}) {{", rows->lanes(),
                tiling.rows, shape.m, tiling.threads() / rows->lanes());
    source.line("const u32 lane = threadIdx.x % {}, row = product.batch * {} + product.m0 + m;", rows->lanes(),
                shape.m);
    source.line("const auto anchor = [&](u32 column) {{ return product.result<{}>(m, column); }};", width);
    rows->print(source, out.graph);
    source.line("}}");
  } else {
    source.define_finish(parts != kNoValue ? storing_task(parts, 0, {}) : task, width);
    source.line(
        "product.for_each_result<{}>([&](u32 m, u32 n, auto a) {{ finish(product.split * {} + product.batch * {} + m * "
        "{} + n, a); }});",
        width, task.count, is_matmul ? shape.m * shape.n : shape.n, is_matmul ? shape.n : shape.batch * shape.n);
  }
  KernelInfo info = rows != nullptr ? rows->info() : task.info;
  info.detail += fmt::format(" tiles of {}x{}", tiling.rows, tiling.columns);
  out.launches.push_back(source.launch(info, {header::kWindows, header::kReductions, header::kProduct},
                                       tiling.blocks(shape), tiling.threads()));
  out.launches.back().shared_bytes = tiling.shared_bytes(shape);
  if (parts != kNoValue) emit_sum_of_parts(out, task, parts, tiling.splits);
}

}  // namespace weft::cuda
