#include "backend/cuda/codegen/decoding.h"

#include <bit>
#include <utility>

#include "backend/cuda/lowering/decoding.h"
#include "backend/cuda/lowering/training_passes.h"

namespace weft::cuda {
namespace {

constexpr std::int64_t kMostThinRows = 4;
constexpr std::int64_t kFewestThinWeights = 1 << 14;

std::int64_t next_power_of_two(std::int64_t n) {
  return static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(n)));
}

// Declares `weights(row, column)`, which gives a Pack. The operands from `first` on are those of a Dequantize.
void define_dequantized(CudaSource& source, const CudaEmitter& out, const Task& task, int first,
                        const BlockFormat& format, std::int64_t columns, int width) {
  const bool has_one_zero = out[task.operands[first + 2].value].type.elements() == 1;
  const bool in_one_block = format.block_columns % width == 0 || format.block_columns >= columns;
  source.set("codes", source.input(task.operands[first])).set("scales", source.input(task.operands[first + 1]));
  source.set("zeros", source.input(task.operands[first + 2])).set("zero_at", has_one_zero ? "0" : "block");
  source.set("bits", format.bits).set("run", width).set("within", in_one_block ? "0" : "e");
  source.set_size("columns", columns).set_size("across", ceil_div(columns, format.block_columns));
  source.set_size("block_rows", format.block_rows).set_size("block_columns", format.block_columns);
  source.add(R"(const auto weights = [&](usize row, usize column) {
  const Pack<float, $run> codes = load_codes<$bits, $run>($codes, row * $columns + column);
  return each<$run>([&](int e) {
    const usize block = row / $block_rows * $across + (column + $within) / $block_columns;
    return (codes[e] - $zeros[$zero_at]) * $scales[block];
  });
};)");
}

// The strides of a MatMul's operand along the result's axis, and along the depth.
std::pair<std::int64_t, std::int64_t> factor_strides(const CudaEmitter& out, const Task& task, int index) {
  const MatMulAttrs& attrs = out.node(task).as<MatMulAttrs>();
  const Ints& strides = task.operands[index].strides;
  const std::int64_t last = strides.back(), before = strides[strides.size() - 2];
  return (index == 0 ? !attrs.transpose_a : attrs.transpose_b) ? std::pair(before, last) : std::pair(last, before);
}

}  // namespace

bool is_thin_product(const CudaEmitter& out, const Task& task) {
  if (task.anchor == kNoValue) return false;
  const GraphNode& node = out.node(task);
  if (!node.is(Prim::MatMul)) return node.is(Prim::QuantizedMatMul);
  const auto [column_stride, depth_stride] = factor_strides(out, task, 1);
  return node.dtype() == DType::Float32 && node.shape().drop_last(2).elements() == 1 &&
         node.shape().dim(-2) <= kMostThinRows && !out.varies(task.anchor, -2) &&
         out.operand_shape(task, 1).elements() >= kFewestThinWeights && node.shape().back() >= 64 &&
         (column_stride == 1 || depth_stride == 1);
}

void emit_thin_product(CudaEmitter& out, const Task& task) {
  const GraphNode& node = out.node(task);
  const std::int64_t n = node.shape().back(), m = task.count / n, k = out.operand_shape(task, 0).elements() / m;
  const bool is_quantized = node.is(Prim::QuantizedMatMul);
  const bool along_depth =
      is_quantized ? node.as<QuantizedMatMulAttrs>().transposed : factor_strides(out, task, 1).first != 1;
  const std::int64_t run = along_depth ? k : n;
  const auto [row_stride, step] = is_quantized ? std::pair(k, std::int64_t{1}) : factor_strides(out, task, 0);
  int width = width_for(run);
  CudaSource source(out);
  if (is_quantized) {
    if (along_depth && run % 8 == 0) width = 8;
    define_dequantized(source, out, task, 1, node.as<QuantizedMatMulAttrs>().format, run, width);
  } else {
    const auto [column_stride, depth_stride] = factor_strides(out, task, 1);
    const std::int64_t pitch = along_depth ? column_stride : depth_stride;
    if ((pitch | task.operands[1].offset) % 4 != 0 || out.varies(node.inputs[1], -1)) width = 1;
    source.set("matrix", source.input(task.operands[1])).set_size("pitch", pitch).set("run", width);
    source.add(
        "const auto weights = [&](usize row, usize column) { return load<$run>($matrix + isize(row * $pitch + "
        "column)); };");
  }
  source.define_finish(task, 1);
  source.set_size("m", m).set_size("n", n).set_size("k", k).set("rows", next_power_of_two(m));
  source.set("x", source.input(task.operands[0])).set_size("row_stride", row_stride).set_size("step", step);
  source.add(
      "const auto x = [&](usize row, usize k) { return $x[isize(min(row, $m - 1) * $row_stride + k * $step)]; };");
  // Narrow strips give more blocks, and many threads along the depth keep enough loads in flight.
  const bool is_narrow = n < 64 * std::int64_t{out.target.processors};
  const int side = (is_narrow ? 8 : 32) / width;
  const int threads = along_depth ? 128 : is_narrow && k > 1024 ? 512 : 256;
  source.set("side", side).set("threads", threads);
  source.add(along_depth ? "multiply_by_rows<$rows, $run, $threads>($m, $n, $k, x, weights, finish);"
                         : "multiply_by_columns<$rows, $run, $side, $threads>($m, $n, $k, x, weights, finish);");
  KernelInfo info = task.info;
  info.detail += is_quantized ? fmt::format(" thin, {} bits", node.as<QuantizedMatMulAttrs>().format.bits) : " thin";
  out.launches.push_back(source.launch(std::move(info), {header::kReductions, header::kDecoding},
                                       ceil_div(n, along_depth ? threads / 32 : side * width), threads));
}

void emit_dequantize(CudaEmitter& out, const Task& task) {
  const std::int64_t columns = out.node(task).shape()[1];
  CudaSource source(out);
  define_dequantized(source, out, task, 0, out.node(task).as<BlockFormat>(), columns, width_for(columns));
  out.emit_map(source, task, width_for(columns), source.expand("weights(i / $columns, i % $columns)"),
               {header::kReductions, header::kDecoding});
  out.launches.back().is_transient = true;
}

bool is_short_attention(const CudaEmitter& out, const Task& task) {
  // An attention whose gradient is taken also writes its softmax's statistics, which only the tiled kernel does.
  const auto is_further = [](const Write& write) {
    return write.source.kind == plan::Operand::Anchor && write.source.index > 0;
  };
  return task.anchor != kNoValue && out.node(task).is(Prim::Attention) &&
         suits_short_attention(out.operand_shape(task, 0), out.operand_shape(task, 2)) &&
         std::none_of(task.writes.begin(), task.writes.end(), is_further);
}

void emit_short_attention(CudaEmitter& out, const Task& task) {
  const GraphNode& node = out.node(task);
  const AttentionAttrs& attrs = node.as<AttentionAttrs>();
  const std::int64_t depth = out.operand_shape(task, 0).back(), features = node.shape().back();
  // The batch axes, and then the queries.
  Shape rows = node.shape().drop_last(1);
  Ints result_strides = Shape(contiguous_strides(node.shape())).drop_last(1);
  for (Ints* list : {static_cast<Ints*>(&rows), &result_strides})
    std::rotate(list->begin() + attrs.query_axis, list->begin() + attrs.query_axis + 1, list->end());
  int width = width_for(depth | features);
  for (int operand = 0; operand < kFirstMask; ++operand) {
    width = std::min(width, width_for(task.operands[operand].offset));
    for (const std::int64_t stride : Shape(out.operand_strides(task, operand)).drop_last(1))
      width = std::min(width, width_for(stride));
  }
  const bool is_decoding = rows.back() <= kMostThinRows && rows.elements() < 16 * std::int64_t{out.target.processors} &&
                           (rows.back() == 1 || !out.varies(node.inputs[0], -2));
  const int lanes = is_decoding ? 512 : 32, threads = std::max(lanes, 128);
  const std::int64_t runs = std::max(depth, features) / width,
                     per_key = std::min<std::int64_t>(next_power_of_two(runs), 32);
  CudaSource source(out);
  source.define_finish(task, width);
  source.set("lanes", lanes)
      .set_size("rows", rows.elements())
      .add("const usize row = thread / $lanes;\nif (row >= $rows) return;");
  std::string masks;
  for (int operand = 0; operand < kFirstMask + attrs.mask_count; ++operand) {
    Ints strides = out.operand_strides(task, operand);
    const std::int64_t key_stride = operand == 0           ? 0
                                    : operand < kFirstMask ? std::exchange(strides[rows.size() - 1], 0)
                                                           : strides.back();
    source.set("name", "operand" + std::to_string(operand)).set("start", source.index({rows, strides}, "row"));
    source.set("read", source.reader(task.operands[operand].value, operand < kFirstMask ? width : 1,
                                     task.operands[operand].offset));
    source.set_size("pitch", key_stride);
    source.add(
        "const auto $name = [&](u32 key, u32 column) { return packed($read($start + key * $pitch + column)); };");
    if (operand < kFirstMask) continue;
    const MaskKind kind = attrs.masks[operand - kFirstMask];
    masks += source.expand(kind == MaskKind::Add       ? "score += $name(key, 0)[0];\n"
                           : kind == MaskKind::Replace ? "if ($name(key, 0)[0] != INFINITE) score = $name(key, 0)[0];\n"
                                                       : "if (int(key) >= $name(key, 0)[0]) score -= INFINITE;\n");
  }
  source.set("masks", masks)
      .set("scale", float_literal(attrs.scale))
      .set("start", source.index({rows, result_strides}, "row"));
  source.set("width", width).set("per_key", per_key).set("packs", ceil_div(runs, per_key)).set("depth", depth);
  source.set("features", features).set_size("keys", out.operand_shape(task, 1).dim(-2));
  source.set("zeroes_nan", attrs.zeroes_nan_weights ? "true" : "false");
  source.add(
      R"(attend<$lanes, $per_key, $packs, $width, $depth, $features, $zeroes_nan>($keys, operand0, operand1, operand2,
  [&](u32 key, float product) { float score = times(product, $scale);
$masks return score; },
  [&](u32 column, auto a) { finish($start + column, a); });)");
  KernelInfo info = task.info;
  info.detail += " short";
  out.launches.push_back(source.launch(std::move(info), {header::kReductions, header::kDecoding},
                                       ceil_div(rows.elements(), threads / lanes), threads));
}

}  // namespace weft::cuda
