// Kernels that make or move each element on its own.
#include "backend/webgpu/kernels/kernels.h"
#include "core/check.h"

namespace weft::webgpu {

void lower_region(const Kernel& kernel) {
  Shader shader(kernel);
  map_elements(shader, width_for(kernel.step().region.shape.elements()), "return $V();");
}

void lower_iota(const Kernel& kernel) {
  Shader shader(kernel);
  map_elements(shader, 1, "return i32(i);");
}

void lower_random(const Kernel& kernel) {
  constexpr std::string_view kDraws[] = {"return random_uniform($key, i, 0u);", "return random_normal($key, i, 1e9);",
                                         "return random_normal($key, i, 2.0);"};
  Shader shader(kernel);
  shader.set("key", "bitcast<vec4<u32>>(" + shader.reader(kernel.input(0), 4) + "(0u))");
  map_elements(shader, 1, kDraws[static_cast<int>(kernel.node().as<RandomAttrs>().distribution)]);
}

void lower_pad(const Kernel& kernel) {
  const auto& [begin, step] = kernel.node().as<PadAttrs>();
  const Shape& from = kernel.input_shape(0);
  const Shape& to = kernel.node().shape();
  const std::int64_t fill_size = kernel.input_shape(1).elements();
  const bool in_vectors = to.rank() > 0 && fill_size == 1 && step.back() == 1 && (begin.back() | from.back()) % 4 == 0;
  const int width = in_vectors ? width_for(to.back()) : 1;
  const Ints from_strides = contiguous_strides(from);
  const Ints to_strides = contiguous_strides(to);
  Shader shader(kernel);
  shader.set("x", shader.reader(kernel.input(0), width)).set("fill", shader.reader(kernel.input(1)));
  std::string body = "var at = 0u;\n";
  for (int axis = 0; axis < to.rank(); ++axis) {
    shader.set("position", fmt::format("i / {} % {}", literal(to_strides[axis]), literal(to[axis])));
    shader.set("begin", begin[axis]).set("step", std::abs(step[axis])).set("size", from[axis]);
    shader.set("stride", from_strides[axis]).set("fill_size", fill_size);
    shader.set("distance", shader.expand(step[axis] > 0 ? "$position - $begin" : "$begin - $position"));
    shader.set("V", type_name(kernel.node().dtype(), width));
    body += shader.expand(R"({
  let distance = $distance;
  if (distance % $step != 0u || distance / $step >= $size) { return $V($fill(i % $fill_size)); }
  at += distance / $step * $stride;
}
)");
  }
  map_elements(shader, width, body + "return $x(at);");
}

void lower_concat(const Kernel& kernel) {
  const GraphNode& node = kernel.node();
  const int axis = node.as<AxisAttrs>().axis;
  const int parts = static_cast<int>(node.inputs.size());
  const auto length_of = [&](int part) { return kernel.input_shape(part).drop_first(axis).elements(); };
  int width = 4;
  for (int part = 0; part < parts; ++part) width = std::min(width, width_for(length_of(part)));

  // Each dispatch takes as many parts as there are bindings for, and fills their columns.
  std::int64_t first_column = 0;
  for (int part = 0; part < parts;) {
    Shader shader(kernel);
    std::string choices;
    std::int64_t columns = 0;
    for (int bound = 1; part < parts && bound < kernel.limits.storage_buffers; ++part, ++bound) {
      shader.set("x", shader.reader(kernel.input(part), width)).set("start", columns).set("length", length_of(part));
      choices += shader.expand("if (column - $start < $length) { value = $x(row * $length + column - $start); }\n");
      columns += length_of(part);
    }
    if (columns == 0) continue;
    add_finish(shader, width);
    shader.set("width", width).set("columns", columns).set("first", first_column).set("choices", choices);
    shader.set("row_length", node.shape().drop_first(axis).elements());
    shader.dispatch_threads(node.shape().slice(0, axis).elements() * columns / width, R"(
  let row = thread * $width / $columns;
  let column = thread * $width % $columns;
  var value: $V;
  $choices
  finish(row * $row_length + $first + column, value);)");
    first_column += columns;
  }
}

void lower_gather(const Kernel& kernel) {
  const Shape& shape = kernel.node().shape();
  const std::int64_t inner = shape.drop_first(3).elements();
  const int width = width_for(inner);
  Shader shader(kernel);
  shader.set("x", shader.reader(kernel.input(0), width)).set("indices", shader.reader(kernel.input(1)));
  shader.set("outer", shape[1]).set("m", shape[2]).set("inner", inner).set("n", kernel.input_shape(0)[2]);
  map_elements(shader, width, R"(
  let line = i / $inner / $m;
  let index = u32($indices(line / $outer * $m + i / $inner % $m));
  if (index >= $n) { return $V(); }
  return $x((line * $n + index) * $inner + i % $inner);)");
}

}  // namespace weft::webgpu
