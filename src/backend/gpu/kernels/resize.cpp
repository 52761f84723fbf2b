// The samples come from a table, because their positions need more precision than a shader has.
#include <bit>

#include "backend/gpu/kernels/kernels.h"
#include "core/sampling.h"

namespace weft::gpu {
namespace {

/// For an output position: its two input positions and its weight. For an input position: the range of outputs that
/// read it.
using Sample = std::array<std::int32_t, 4>;

void append_samples(std::vector<Sample>& table, const ResizeAttrs& attrs, std::int64_t inputs, std::int64_t outputs) {
  std::vector<Sample> readers(inputs);
  for (std::int32_t position = 0; position < outputs; ++position) {
    const ResizeTap tap = resize_tap(attrs, position, inputs, outputs);
    table.push_back({static_cast<std::int32_t>(tap.low), static_cast<std::int32_t>(tap.high),
                     std::bit_cast<std::int32_t>(tap.weight)});
    for (const std::int64_t input : {tap.low, tap.high}) {
      Sample& range = readers[input];
      range = {range[1] == 0 ? position : range[0], position + 1};
    }
  }
  table.insert(table.end(), readers.begin(), readers.end());
}

// Declares `sample_at(n)`. The rows' samples come first, then their ranges, and then the same for the columns.
int define_samples(Emitter& out, KernelSource& source, const Task& task, const Shape& x, const Shape& y) {
  std::vector<Sample> table;
  for (const int axis : {1, 2}) append_samples(table, out.node(task).as<ResizeAttrs>(), x[axis], y[axis]);
  const int width = width_for(x[3]);
  source.set("table", source.reader(out.table(table.data(), 4 * std::ssize(table), DType::Int32), 4));
  source.set("given", source.reader(task.operands[0].value, width)).set_element(out.node(task).dtype(), width);
  source.set_size("x_height", x[1]).set_size("x_width", x[2]).set_size("y_height", y[1]).set_size("y_width", y[2]);
  source.set_size("channels", x[3]).set_size("columns", x[1] + y[1]);
  source.add("fn sample_at(n: usize) -> vec4<i32> { return $table(n * 4u); }");
  return width;
}

}  // namespace

void emit_resize(Emitter& out, const Task& task) {
  KernelSource source(out);
  const int width = define_samples(out, source, task, out.operand_shape(task, 0), out.node(task).shape());
  source.add(R"(fn pixel_at(i: usize, row: i32, column: i32) -> $V {
  let top: usize = i / ($y_height * $y_width * $channels) * $x_height;
  return $given(((top + usize(row)) * $x_width + usize(column)) * $channels + i % $channels);
})");
  source.set("value", "pixel_at(i, row[0], column[0])");
  if (out.node(task).as<ResizeAttrs>().mode == ResizeMode::Bilinear) {
    source.add(R"(fn blend(a: $V, b: $V, bits: i32) -> $V {
  let weight: f32 = bitcast<f32>(bits);
  var mixed: $V;
  $each { mixed$e = select(a$e * (1.0f - weight) + b$e * weight, a$e, bits == 0 || a$e == b$e); }
  return mixed;
}
fn along_row(i: usize, row: i32, column: vec4<i32>) -> $V {
  return blend(pixel_at(i, row, column[0]), pixel_at(i, row, column[1]), column[2]);
})");
    source.set("value", "blend(along_row(i, row[0], column), along_row(i, row[1], column), row[2])");
  }
  out.map_elements(source, task, width, R"(
  let row: vec4<i32> = sample_at(i / $channels / $y_width % $y_height);
  let column: vec4<i32> = sample_at($columns + i / $channels % $y_width);
  return $value;)");
}

void emit_resize_gradient(Emitter& out, const Task& task) {
  KernelSource source(out);
  const int width = define_samples(out, source, task, out.node(task).shape(), out.operand_shape(task, 0));
  source.add(R"(fn weight_of(position: usize, tap: vec4<i32>) -> f32 {
  let weight: f32 = bitcast<f32>(tap[2]);
  return select(0.0f, 1.0f - weight, usize(tap[0]) == position) + select(0.0f, weight, usize(tap[1]) == position);
})");
  out.map_elements(source, task, width, R"(
  let pixel: usize = i / $channels;
  let top: usize = pixel / ($x_height * $x_width) * $y_height;
  let row: usize = pixel / $x_width % $x_height;
  let column: usize = pixel % $x_width;
  let rows: vec4<i32> = sample_at($y_height + row);
  let columns: vec4<i32> = sample_at($columns + $y_width + column);
  var total: $V;
  $each { total$e = 0.0f; }
  for (var r: usize = usize(rows[0]); r < usize(rows[1]); r++) {
    for (var c: usize = usize(columns[0]); c < usize(columns[1]); c++) {
      let weight: f32 = weight_of(row, sample_at(r)) * weight_of(column, sample_at($columns + c));
      if (weight == 0.0f) { continue; }
      let part: $V = $given(((top + r) * $y_width + c) * $channels + i % $channels);
      $each { total$e += weight * part$e; }
    }
  }
  return total;)");
}

}  // namespace weft::gpu
