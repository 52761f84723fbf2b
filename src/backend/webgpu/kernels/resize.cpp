// The samples come from a table, because their positions need more precision than a shader has.
#include <bit>

#include "backend/webgpu/kernels/kernels.h"
#include "core/sampling.h"

namespace weft::webgpu {
namespace {

/// For an output position: its two input positions and its weight. For an input position: the range of outputs that
/// read it.
using Sample = std::array<std::uint32_t, 4>;

void append_samples(std::vector<Sample>& table, const ResizeAttrs& attrs, std::int64_t inputs, std::int64_t outputs) {
  std::vector<Sample> readers(inputs);
  for (std::uint32_t position = 0; position < outputs; ++position) {
    const ResizeTap tap = resize_tap(attrs, position, inputs, outputs);
    table.push_back({static_cast<std::uint32_t>(tap.low), static_cast<std::uint32_t>(tap.high),
                     std::bit_cast<std::uint32_t>(tap.weight)});
    for (const std::int64_t input : {tap.low, tap.high}) {
      Sample& range = readers[input];
      range = {range[1] == 0 ? position : range[0], position + 1};
    }
  }
  table.insert(table.end(), readers.begin(), readers.end());
}

// Declares `sample_at(n)`. The rows' samples come first, then their ranges, and then the same for the columns.
int add_samples(Shader& shader, const Shape& x, const Shape& y) {
  const Kernel& kernel = shader.kernel();
  std::vector<Sample> table;
  for (const int axis : {1, 2}) append_samples(table, kernel.node().as<ResizeAttrs>(), x[axis], y[axis]);
  const int width = width_for(x[3]);
  shader.set("table", shader.reader(kernel.add_table(DType::Int32, table.data(), 4 * table.size()), 4));
  shader.set("given", shader.reader(kernel.input(0), width)).set("channels", x[3]).set("columns", x[1] + y[1]);
  shader.set("V", type_name(DType::Float32, width));
  shader.set("x_height", x[1]).set("x_width", x[2]).set("y_height", y[1]).set("y_width", y[2]);
  shader.add("fn sample_at(n: u32) -> vec4<u32> { return bitcast<vec4<u32>>($table(n * 4u)); }");
  return width;
}

}  // namespace

void lower_resize(const Kernel& kernel) {
  Shader shader(kernel);
  const int width = add_samples(shader, kernel.input_shape(0), kernel.node().shape());
  shader.add(
      R"(fn blend(a: $V, b: $V, bits: u32) -> $V { return select(a + (b - a) * bitcast<f32>(bits), a, bits == 0u); }
fn along_row(row: u32, column: vec4<u32>, channel: u32) -> $V {
  let start = row * $x_width;
  return blend($given((start + column.x) * $channels + channel), $given((start + column.y) * $channels + channel), column.z);
})");
  const bool nearest = kernel.node().as<ResizeAttrs>().mode == ResizeMode::Nearest;
  shader.set("value",
             nearest
                 ? shader.expand("$given(((top + row.x) * $x_width + column.x) * $channels + channel)")
                 : "blend(along_row(top + row.x, column, channel), along_row(top + row.y, column, channel), row.z)");
  map_elements(shader, width, R"(
  let pixel = i / $channels;
  let channel = i % $channels;
  let top = pixel / ($y_height * $y_width) * $x_height;
  let row = sample_at(pixel / $y_width % $y_height);
  let column = sample_at($columns + pixel % $y_width);
  return $value;)");
}

void lower_resize_gradient(const Kernel& kernel) {
  if (kernel.has_empty_input()) return lower_region(kernel);
  Shader shader(kernel);
  const int width = add_samples(shader, kernel.node().shape(), kernel.input_shape(0));
  shader.add(R"(fn weight_of(position: u32, tap: vec4<u32>) -> f32 {
  let weight = bitcast<f32>(tap.z);
  return select(0.0, 1.0 - weight, tap.x == position) + select(0.0, weight, tap.y == position);
})");
  map_elements(shader, width, R"(
  let pixel = i / $channels;
  let top = pixel / ($x_height * $x_width) * $y_height;
  let row = pixel / $x_width % $x_height;
  let column = pixel % $x_width;
  let rows = sample_at($y_height + row);
  let columns = sample_at($columns + $y_width + column);
  var total = $V();
  for (var r = rows.x; r < rows.y; r++) {
    for (var c = columns.x; c < columns.y; c++) {
      let weight = weight_of(row, sample_at(r)) * weight_of(column, sample_at($columns + c));
      if (weight != 0.0) { total += weight * $given(((top + r) * $y_width + c) * $channels + i % $channels); }
    }
  }
  return total;)");
}

}  // namespace weft::webgpu
