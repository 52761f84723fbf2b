// Each thread keeps a tile of sums in registers, and reads its operands through the cache, four steps of the depth at a
// time. A product with too few tiles to fill the GPU also splits its depth: first among the threads of a workgroup, and
// then among workgroups.
#include "backend/webgpu/kernels/product.h"

#include <bit>

#include "backend/webgpu/kernels/teams.h"
#include "backend/webgpu/wgsl/expressions.h"
#include "core/check.h"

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
    // Eight neighbouring tiles make whole cache lines, and few rows leave room for more.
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

// Declares `fn NAME(batch, line, k)`, which gives one element or four, and zeros past the depth.
void add_factor(Shader& shader, const std::string& name, const Factor& factor, std::int64_t depth, int width) {
  shader.set("name", name).set("locate", name + "_offset").set("read", shader.reader(factor.value, width));
  shader.set("F", type_name(shader.kernel().node().dtype(), width));
  shader.add("fn $locate(batch: u32, line: u32, k: u32) -> u32 {\n" + factor.locate + "\n}");
  std::string present = factor.has_gaps ? "at != OUTSIDE" : "true";
  if (depth % kDepthStep != 0) present += " && k < " + literal(depth);
  shader.set("present", present).add(R"(fn $name(batch: u32, line: u32, k: u32) -> $F {
  let at = $locate(batch, line, k);
  let present = $present;
  return select($F(), $read(select(0u, at, present)), present);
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

  /// Lines past the last repeat it.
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
    text += fmt::format("    let columns{} = {};\n   ", step, right.four_lines(step));
    for (int row = 0; row < tile_rows; ++row)
      text += fmt::format(" sum{} += {} * columns{};", row, left.element(row, step), step);
    text += "\n";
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

// The slices add up one row at a time. Room for a whole tile would have to be zeroed by every workgroup.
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

void multiply(Shader& shader, const Product& product) {
  const Kernel& kernel = shader.kernel();
  const Tiling tiling(product);
  const std::int64_t elements = kernel.node().type.elements();
  const std::int64_t groups_across = ceil_div(tiling.column_tiles, tiling.across);
  const std::int64_t groups_down = ceil_div(product.rows, tiling.down * tiling.tile_rows);
  const ValueId partials =
      tiling.parts > 1 ? kernel.add_scratch(kernel.node().dtype(), tiling.parts * elements) : kNoValue;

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
  if (partials != kNoValue) reduce_partials(kernel, partials, {{elements, tiling.parts, false}});
}

void lower_matmul(const Kernel& kernel) {
  if (kernel.has_empty_input()) return lower_region(kernel);
  const MatMulAttrs& attrs = kernel.node().as<MatMulAttrs>();
  const Shape& shape = kernel.node().shape();
  const Shape batch = shape.drop_last(2);
  const std::int64_t depth = kernel.input_shape(0).dim(attrs.transpose_a ? -2 : -1);
  const auto factor = [&](int input, std::int64_t lines, bool depth_last) -> Factor {
    const Walk matrices(batch, broadcast_strides(kernel.input_shape(input).drop_last(2), batch));
    const std::string start = fmt::format("return {} * {} + ", matrices.offset("batch"), literal(lines * depth));
    if (depth_last) {
      return {kernel.input(input), start + "line * " + literal(depth) + " + k;",
              vectors_if(depth, Factor::Vectors::AlongDepth)};
    }
    return {kernel.input(input), start + "k * " + literal(lines) + " + line;",
            vectors_if(lines, Factor::Vectors::AcrossLines)};
  };
  const std::int64_t rows = shape.dim(-2);
  const std::int64_t columns = shape.dim(-1);
  Shader shader(kernel);
  multiply(shader, {batch.elements(), rows, columns, depth, factor(0, rows, !attrs.transpose_a),
                    factor(1, columns, attrs.transpose_b), rows * columns, columns});
}

}  // namespace weft::webgpu
