#include "backend/webgl/kernels/tiles.h"

namespace weft::webgl {
namespace {

/// A sum is split into parts only if there are this many steps and parts, which repay the draw that adds the parts up.
constexpr std::int64_t kFewestStepsInAPart = 32;
constexpr std::int64_t kFewestParts = 3;
/// With more parts, adding them up would be the slower draw.
constexpr std::int64_t kMostParts = 128;
/// What it costs to copy a texel, and to draw at all, in steps of one texel's sum.
constexpr std::int64_t kStepsOfACopy = 3;
constexpr std::int64_t kStepsOfADraw = 16384;

}  // namespace

Tiles::Tiles(DrawEmitter& out, const Task& task, const ProductSizes& sizes)
    : source(out),
      rows(sizes.rows > 2 ? out.limits.targets : 1),
      out_(out),
      task_(task),
      sizes_(sizes),
      spacing_(rows == 1           ? 1
               : sizes.spacing > 0 ? sizes.spacing
                                   : choose_spacing()),
      fragments_(sizes.batches * padded_rows(spacing_) / rows * sizes.columns / 4) {
  const std::int64_t steps = sizes.depth * sizes.taps;
  std::int64_t parts = std::min({out.device.busy_threads / fragments_, steps / kFewestStepsInAPart, kMostParts});
  parts = std::max(parts >= kFewestParts ? parts : 1, ceil_div(steps, out.device.longest_loop));
  share_ = ceil_div(sizes.depth, parts);
  parts_ = ceil_div(sizes.depth, share_);
  const DType dtype = out.node(task).dtype();
  source.set_element(dtype, 4).set("as", "bitcast<" + type_name(dtype) + ">").set_size("spacing", spacing_);
}

// A convolution that reads the result needs each line of the image to be one block, and otherwise copies it. Rows that
// are a line apart give that layout, but may need more rows of padding. This picks the cheaper of the two.
std::int64_t Tiles::choose_spacing() const {
  const std::int64_t line = out_.wanted_block(task_.writes[0].value) * 4;
  if (line == 0 || line % sizes_.columns != 0 || sizes_.batches > 1) return 1;
  const std::int64_t width = line / sizes_.columns, across = sizes_.columns / 4;
  const std::int64_t spare_steps = (padded_rows(width) - padded_rows(1)) * across * sizes_.depth * sizes_.taps;
  return spare_steps <= kStepsOfACopy * sizes_.rows * across + kStepsOfADraw ? width : 1;
}

std::string Tiles::repeat(int count, const std::function<std::string(int)>& part) {
  std::string all;
  for (int j = 0; j < count; ++j) {
    source.set("j", std::to_string(j));
    all += source.expand(part(j));
  }
  return all;
}

std::string Tiles::for_each_row(std::string_view text) {
  return repeat(rows, [&](int) { return std::string(text); });
}

std::string Tiles::outer_products(const std::string& right, const std::string& left) {
  std::string text = repeat(4, [&](int) { return "vec4 right$j = $as(" + right + ");\n"; });
  text += "mat4 right = mat4(right0, right1, right2, right3);\n";
  for (int quad = 0; quad < rows / 4; ++quad) {
    source.set("q", std::to_string(quad));
    text += "{\n" + repeat(4, [&](int) { return "vec4 left$j = $as(" + left + ");\n"; });
    text += repeat(4, [&](int j) {
      return fmt::format("sum{} += right * vec4(left0[$j], left1[$j], left2[$j], left3[$j]);\n", 4 * quad + j);
    });
    text += "}\n";
  }
  return text;
}

// A bias is fetched once for all rows. Row 0 comes last, since every store goes to `color0` and the other rows are
// copied from there.
std::string Tiles::finish(const Task& task) {
  const IndexMap along_columns({task.count / sizes_.columns, sizes_.columns}, {0, 1});
  Registers registers;
  std::string text;
  for (const Read& read : task.reads) {
    const auto is_otherwise = [&](const Read& other) {
      return other.value == read.value && other.map != along_columns;
    };
    if (registers.held.contains(read.value) || std::any_of(task.reads.begin(), task.reads.end(), is_otherwise))
      continue;
    const std::string name = "bias" + std::to_string(registers.held.size());
    text += fmt::format("{} {} = {}(column * 4u);\n", type_name(read.dtype, 4), name, source.reader(read.value, 4));
    registers.held[read.value] = {name, 4};
  }
  source.set("formula", source.formula(task, 4, registers));
  for (int row = rows - 1; row >= 0; --row) {
    text += source.set("j", std::to_string(row)).expand(R"({
    uint i = ((first_row + uint($j) * $spacing) * $across + column) * 4u;
    $V anchor = sum$j;
    ${formula}color$j = color0;
  })");
  }
  return text;
}

void Tiles::draw(std::string_view body) {
  const ValueId result = task_.writes[0].value;
  const std::int64_t padded = padded_rows(spacing_), fragments = parts_ * fragments_;
  const bool keeps_order = sizes_.batches == 1 || padded == sizes_.rows;
  const bool is_direct = parts_ == 1 && keeps_order && (rows == 1 || !out_.is_output(result));
  const ValueId target = is_direct ? result : out_.scratch(4 * fragments * rows, out_[result].dtype());
  if (rows > 1) out_.set_layout(target, {fragments, rows, spacing_ * sizes_.columns / 4});

  source.set("body", source.expand(body)).set("sums", for_each_row("$V sum$j = $V(0); ")).set("fragment_rows", rows);
  source.set_size("across", sizes_.columns / 4).set_size("padded", padded).set_size("batches", sizes_.batches);
  source.set_size("share", share_).set_size("depth", sizes_.depth);
  source.set("finish", finish(is_direct ? task_ : storing_task(target, 4 * fragments * rows, task_.info)));
  out_.launch(source, task_.info, fragments, 1, source.expand(R"(
  uint down = thread / $across, column = thread - down * $across;
  uint first_row = down + down / $spacing * $spacing * ($fragment_rows - 1u);
  uint matrix = first_row / $padded, row = first_row - matrix * $padded;
  uint part = matrix / $batches, batch = matrix - part * $batches;
  uint first = part * $share, last = min(first + $share, $depth);
  $sums
  $body
  $finish)"));
  if (!is_direct) join(target);
}

// The sums are [parts, batches, padded rows, columns].
void Tiles::join(ValueId sums) {
  KernelSource joining(out_);
  const std::int64_t matrix = sizes_.rows * sizes_.columns, padded = padded_rows(spacing_) * sizes_.columns;
  joining.set("sums", joining.reader(sums, 4)).set_size("matrix", matrix).set_size("spare", padded - matrix);
  joining.set_size("part", sizes_.batches * padded).set_size("all", parts_ * sizes_.batches * padded);
  Task task = task_;
  task.info = {task_.info.name, "joins its parts"};
  out_.map_elements(joining, task, 4, R"(
  $V total = $V(0);
  for (uint at = i + i / $matrix * $spare; at < $all; at += $part) total += $sums(at);
  return total;)");
}

}  // namespace weft::webgl
