// Each thread keeps a tile of sums in registers, and reads its operands through the cache, four steps of the depth at a
// time. A product with too few tiles to fill the GPU also splits its depth: first among the threads of a workgroup, and
// then among workgroups.
#include "backend/webgpu/kernels/product.h"

#include <bit>

#include "core/check.h"
#include "core/half.h"
#include "core/weight_store.h"

namespace weft::webgpu {
namespace {

constexpr int kTileColumns = 4;
constexpr int kDepthStep = 4;

struct Tiling {
  explicit Tiling(const Product& product) {
    constexpr std::int64_t kMostSlices = 16, kStepsWorthADispatch = 32;
    column_tiles = ceil_div(product.columns, kTileColumns);
    const auto tiles_of = [&](std::int64_t rows) {
      return product.batches * column_tiles * ceil_div(product.rows, rows);
    };
    tile_rows = product.rows < 4 ? 1 : product.rows >= 8 && tiles_of(8) >= kEnoughThreads ? 8 : 4;
    const std::int64_t tiles = tiles_of(tile_rows);
    const std::int64_t steps = ceil_div(product.depth, kDepthStep);
    while (slices < kMostSlices && tiles * slices < kEnoughThreads && steps >= 4 * slices) slices *= 2;
    parts = std::max<std::int64_t>(
        1, std::min(kEnoughThreads / (tiles * slices), steps / slices / kStepsWorthADispatch * 2));
    // A workgroup spans eight tiles across, so that it reads whole cache lines, and more if the product has few rows.
    const auto row_tiles = static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(ceil_div(product.rows, tile_rows)));
    const std::int64_t wanted = std::max<std::int64_t>(8, kGroupSize / slices / row_tiles);
    while (across < wanted && across < column_tiles) across *= 2;
    down = kGroupSize / slices / across;
  }

  int tile_rows;
  std::int64_t column_tiles;
  /// A workgroup is `down` by `slices` by `across` threads.
  std::int64_t down, slices = 1, across = 1;
  std::int64_t parts;
};

bool uses_halves(const Kernel& kernel) {
  return kernel.out.options.precision == Precision::Float16 && kernel.node().dtype() == DType::Float32;
}

/// A copy of constant weights in half the bytes, which all plans share. kNoValue for any other value.
ValueId as_halves(const Kernel& kernel, ValueId id) {
  const Value value = value_of(kernel.out[id]);
  if (value.constant == nullptr || value.is_uniform() || value.elements % 4 != 0) return kNoValue;
  const auto pack = [&](const void* plain, void* packed) {
    const std::span floats(static_cast<const float*>(plain), value.elements);
    std::transform(floats.begin(), floats.end(), static_cast<std::uint16_t*>(packed), to_half);
  };
  constexpr std::string_view kLayout = "WebGPU's float16";
  const WeightLayout layout{Fingerprint::start().add_bytes(kLayout.data(), kLayout.size()), value.constant->bytes() / 2,
                            pack};
  return kernel.out.table(pack_weights(*value.constant, layout), DType::Int32);
}

/// An expression for one element or four from `at` on.
std::string read_factor(Shader& shader, const Factor& factor, int width) {
  if (!factor.reader.empty()) return (width == 1 ? "" : "four_") + factor.reader + "(at)";
  const ValueId halves =
      width == 4 && uses_halves(shader.kernel()) ? as_halves(shader.kernel(), factor.value) : kNoValue;
  if (halves == kNoValue) return shader.reader(factor.value, width) + "(at)";
  return fmt::format("bitcast<vec4<f16>>(vec2({0}(at / 2u), {0}(at / 2u + 1u)))", shader.reader(halves));
}

// Declares `fn NAME(batch, line, k)`, which gives one element or four, and zeros past the depth.
void add_factor(Shader& shader, const std::string& name, const Factor& factor, std::int64_t depth, int width) {
  const Kernel& kernel = shader.kernel();
  shader.set("name", name).set("locate", name + "_offset").set("read", read_factor(shader, factor, width));
  shader.set("F", !uses_halves(kernel) ? type_name(kernel.node().dtype(), width) : width == 1 ? "f16" : "vec4<f16>");
  shader.add("fn $locate(batch: u32, line: u32, k: u32) -> u32 {\n" + factor.locate + "\n}");
  std::string present = factor.has_gaps ? "place != OUTSIDE" : "true";
  if (depth % kDepthStep != 0) present += " && k < " + literal(depth);
  shader.set("present", present).add(R"(fn $name(batch: u32, line: u32, k: u32) -> $F {
  let place = $locate(batch, line, k);
  let present = $present;
  let at = select(0u, place, present);
  return select($F(), $F($read), present);
})");
}

/// A block of `lines` by four steps of a factor, in the variables NAME0, NAME1 and so on.
class Block {
 public:
  Block(Shader& shader, std::string name, const Factor& factor, std::int64_t depth, int lines)
      : name_(std::move(name)), lines_(lines), vectors_(factor.vectors) {
    if (vectors_ == Factor::Vectors::AcrossLines && lines % 4 != 0) vectors_ = Factor::Vectors::None;
    add_factor(shader, name_, factor, depth, vectors_ == Factor::Vectors::None ? 1 : 4);
  }

  /// The statements that load the block. A line past the last of `count` reads that last line instead.
  std::string loads(std::string_view first, std::int64_t count) const {
    const int line_step = vectors_ == Factor::Vectors::AcrossLines ? 4 : 1;
    const int depth_step = vectors_ == Factor::Vectors::AlongDepth ? 4 : 1;
    std::string text;
    for (int line = 0; line < lines_; line += line_step) {
      for (int step = 0; step < kDepthStep; step += depth_step) {
        text += fmt::format("    let {} = {}(batch, min({} + {}u, {}), k + {}u);\n", variable(line, step), name_, first,
                            line, literal(count - line_step), step);
      }
    }
    return text;
  }

  std::string element(int line, int step) const {
    if (vectors_ == Factor::Vectors::AlongDepth) return fmt::format("{}[{}]", variable(line, 0), step);
    if (vectors_ == Factor::Vectors::AcrossLines) return fmt::format("{}[{}]", variable(line / 4 * 4, step), line % 4);
    return variable(line, step);
  }

  std::string four_lines(int step) const {
    if (vectors_ == Factor::Vectors::AcrossLines) return variable(0, step);
    return fmt::format("vec4({}, {}, {}, {})", element(0, step), element(1, step), element(2, step), element(3, step));
  }

 private:
  std::string variable(int line, int step) const { return name_ + std::to_string(line * kDepthStep + step); }

  std::string name_;
  int lines_;
  Factor::Vectors vectors_;
};

std::string multiply_blocks(Shader& shader, const Product& product, int tile_rows) {
  const Block left(shader, "left", product.left, product.depth, tile_rows);
  const Block right(shader, "right", product.right, product.depth, kTileColumns);
  std::string text = left.loads("row", product.rows) + right.loads("column", product.columns);
  for (int step = 0; step < kDepthStep; ++step) {
    text += fmt::format("    let columns{} = {};\n", step, right.four_lines(step));
  }
  for (int row = 0; row < tile_rows; ++row) {
    std::string terms;
    for (int step = 0; step < kDepthStep; ++step)
      terms += fmt::format(" + {} * columns{}", left.element(row, step), step);
    if (uses_halves(shader.kernel())) terms = " + vec4<f32>(" + terms.substr(3) + ")";
    text += fmt::format("    sum{0} = sum{0}{1};\n", row, terms);
  }
  return text;
}

// Declares `fn emit(start, row, column, sums)`, which stores one row of a tile, or what there is of it.
void add_emit(Shader& shader, const Product& product, ValueId partials) {
  const int width = width_for(product.columns);
  if (partials == kNoValue) add_finish(shader, width);
  shader.set("store", partials == kNoValue ? "finish" : shader.writer(partials, width));
  shader.set(
      "stores",
      shader.expand(width == 4 ? "$store(at, sums);"
                               : "for (var c = 0u; c < min(4u, $columns - column); c++) { $store(at + c, sums[c]); }"));
  shader.set("row_stride", product.row_stride).add(R"(fn emit(start: u32, row: u32, column: u32, sums: $S) {
  if (row >= $rows || column >= $columns) { return; }
  let at = start + row * $row_stride + column;
  $stores
})");
}

// The slices add up one row at a time. WebGPU zeroes workgroup memory for every workgroup, which would cost more with
// room for a whole tile.
std::string emit_tile(Shader& shader, const Tiling& tiling) {
  if (tiling.slices > 1) {
    shader.set("group_size", kGroupSize).add(R"(var<workgroup> shares: array<$S, $group_size>;
fn add_slices(local: u32, slice: u32, owner: u32, sums: $S) -> $S {
  shares[local] = sums;
  workgroupBarrier();
  var total = $S();
  if (slice == owner) {
    for (var s = 0u; s < $slices; s++) { total += shares[local + (s - slice) * $across]; }
  }
  workgroupBarrier();
  return total;
})");
  }
  std::string totals;
  std::string stores;
  for (int row = 0; row < tiling.tile_rows; ++row) {
    const std::int64_t owner = row % tiling.slices;
    if (tiling.slices > 1) totals += fmt::format("  sum{0} = add_slices(local, slice, {1}u, sum{0});\n", row, owner);
    stores += fmt::format("  if (live && slice == {1}u) {{ emit(start, row + {0}u, column, sum{0}); }}\n", row, owner);
  }
  return totals + stores;
}

}  // namespace

Factor matrix_factor(ValueId value, std::int64_t lines, std::int64_t depth, bool depth_last) {
  if (depth_last)
    return {value, "return line * " + literal(depth) + " + k;", vectors_if(depth, Factor::Vectors::AlongDepth)};
  return {value, "return k * " + literal(lines) + " + line;", vectors_if(lines, Factor::Vectors::AcrossLines)};
}

void multiply(Shader& shader, const Product& product) {
  const Kernel& kernel = shader.kernel();
  const Tiling tiling(product);
  const std::int64_t elements = kernel.node().type.elements();
  const std::int64_t groups_across = ceil_div(tiling.column_tiles, tiling.across);
  const std::int64_t groups_down = ceil_div(product.rows, tiling.down * tiling.tile_rows);
  const ValueId partials =
      tiling.parts > 1 ? kernel.out.scratch(tiling.parts * elements, kernel.node().dtype()) : kNoValue;

  shader.add("const OUTSIDE = 0xffffffffu;").set("products", multiply_blocks(shader, product, tiling.tile_rows));
  shader.set("S", type_name(kernel.node().dtype(), 4)).set("rows", product.rows).set("columns", product.columns);
  shader.set("depth", product.depth).set("batches", product.batches).set("batch_stride", product.batch_stride);
  shader.set("across", tiling.across).set("slices", tiling.slices).set("down", tiling.down).set("parts", tiling.parts);
  shader.set("tile_rows", tiling.tile_rows).set("groups_across", groups_across).set("groups_down", groups_down);
  add_emit(shader, product, partials);
  std::string sums;
  for (int row = 0; row < tiling.tile_rows; ++row) sums += fmt::format("var sum{} = $S(); ", row);
  shader.set("sums", shader.expand(sums)).set("emit_tile", emit_tile(shader, tiling)).set("elements", elements);
  shader.dispatch(groups_across * groups_down * product.batches * tiling.parts, R"(
  let column = (group % $groups_across * $across + local % $across) * 4u;
  let row = (group / $groups_across % $groups_down * $down + local / ($across * $slices)) * $tile_rows;
  let slice = local / $across % $slices;
  let batch = group / ($groups_across * $groups_down) % $batches;
  let part = group / ($groups_across * $groups_down * $batches);
  let live = part < $parts && row < $rows && column < $columns;
  let end = select(0u, $depth, live);
  $sums
  for (var k = (part * $slices + slice) * 4u; k < end; k += $parts * $slices * 4u) {
$products  }
  let start = part * $elements + batch * $batch_stride;
$emit_tile)");
  if (uses_halves(kernel)) kernel.out.dispatches.back().source.insert(0, "enable f16;\n");
  if (partials != kNoValue) emit_sum_of_parts(kernel.out, kernel.task, partials, tiling.parts);
}

void lower_matmul(const Kernel& kernel) {
  const MatMulAttrs& attrs = kernel.node().as<MatMulAttrs>();
  const Shape& shape = kernel.node().shape();
  const Shape batch = shape.drop_last(2);
  const std::int64_t depth = kernel.input_shape(0).dim(attrs.transpose_a ? -2 : -1);
  Shader shader(kernel);
  const auto factor = [&](int input, std::int64_t lines, bool depth_last) -> Factor {
    const plan::Load& load = kernel.task.operands[input];
    const Shape& own = kernel.input_shape(input);
    Ints strides = load.strides;
    int unaligned = load.offset % 4 != 0;
    for (int axis = 0; axis < own.rank(); ++axis) {
      if (own[axis] == 1) strides[axis] = 0;
      unaligned += strides[axis] % 4 != 0;
    }
    const std::int64_t line_stride = strides[own.size() - (depth_last ? 2 : 1)];
    const std::int64_t depth_stride = strides[own.size() - (depth_last ? 1 : 2)];
    const Factor::Vectors vectors = unaligned != 1      ? Factor::Vectors::None
                                    : depth_stride == 1 ? vectors_if(depth, Factor::Vectors::AlongDepth)
                                    : line_stride == 1  ? vectors_if(lines, Factor::Vectors::AcrossLines)
                                                        : Factor::Vectors::None;
    return {load.value,
            fmt::format("return {} + {} + line * {} + k * {};", literal(load.offset),
                        shader.index({batch, strides}, "batch"), literal(line_stride), literal(depth_stride)),
            vectors};
  };
  const std::int64_t rows = shape.dim(-2);
  const std::int64_t columns = shape.dim(-1);
  multiply(shader, {batch.elements(), rows, columns, depth, factor(0, rows, !attrs.transpose_a),
                    factor(1, columns, attrs.transpose_b), rows * columns, columns});
}

}  // namespace weft::webgpu
