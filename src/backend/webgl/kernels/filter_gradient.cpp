#include "backend/webgl/kernels/kernels.h"
#include "backend/webgl/kernels/tiles.h"

namespace weft::webgl {

// Each four rows of a fragment are a texel of x at one tap. It goes through its pixels of dy a line at a time.
void draw_filter_gradient(DrawEmitter& out, const Task& task, const ConvShapes& shapes) {
  const Window& window = out.node(task).as<ConvAttrs>().window;
  const Shape &x = shapes.x, &y = shapes.y;
  const int last = x.rank() - 3;
  Tiles tiles(out, task, {1, shapes.taps * shapes.group_inputs, y.back(), y.drop_last(1).elements(), 1, 1});
  KernelSource& source = tiles.source;
  const auto lines_of = [&](int operand, const Shape& shape) {
    const std::int64_t texels = shape.drop_first(last + 1).elements() / 4;
    return TexelReader(out, source, task.operands[operand].value, texels, TexelReader::Needs::OneRunToABlock);
  };
  const TexelReader image = lines_of(0, x), gradient = lines_of(1, y);
  const auto for_each_texel = [&](const std::string& text) {
    return tiles.repeat(tiles.rows / 4, [&](int) { return text; });
  };
  source.set_size("inputs", shapes.group_inputs / 4).set_size("outputs", shapes.group_outputs / 4);
  source.set_size("x_channels", x.back() / 4).set_size("y_channels", y.back() / 4);

  std::string shifts = for_each_texel(R"(uint quad$j = (row >> 2) + uint($j), tap$j = quad$j / $inputs;
  uint channel$j = (column / $outputs - tap$j) * $inputs + quad$j;
)");
  std::string find_lines = for_each_texel("uint line$j = 0u, inside$j = 0xffffffffu;\n");
  for (int axis = last; axis >= 0; --axis) {
    source.set("n", std::to_string(axis)).set_size("size", window.size[axis]).set_size("pad", window.pad[axis]);
    source.set_size("dilation", window.dilation[axis]).set_size("stride", window.stride[axis]);
    source.set_size("x_size", x[axis + 1]).set_size("y_size", y[axis + 1]);
    shifts += for_each_texel("uint shift${n}_$j = tap$j % $size * $dilation - $pad;\ntap$j /= $size;\n");
    if (axis == last) {
      source.set("along", std::to_string(axis)).set("step", source.expand("$stride"));
      source.set("x_width", source.expand("$x_size")).set("y_width", source.expand("$y_size"));
      continue;
    }
    source.set_size("lines", x.slice(axis + 2, last + 1).elements());
    find_lines += for_each_texel(R"(uint at${n}_$j = image % $y_size * $stride + shift${n}_$j;
    inside$j &= 0u - uint(at${n}_$j < $x_size);
    line$j += at${n}_$j * $lines;
)");
    find_lines += source.expand("image /= $y_size;\n");
  }
  source.set_size("lines", x.slice(1, last + 1).elements());
  find_lines += for_each_texel("line$j += image * $lines;\n" + image.find("x${j}", "line$j"));
  source.set("shifts", shifts).set("find_lines", find_lines + gradient.find("dy", "line"));
  source.set("bounds",
             tiles.repeat(4, [](int) { return "uint k$j = k + uint($j), counts$j = 0u - uint(k$j < end);\n"; }));
  const std::string at = "(k$j * $step + shift${along}_$q)";
  source.set("products",
             tiles.outer_products(gradient.fetch("dy_start + k$j * $y_channels + column", "dy_layer") + " & counts$j",
                                  image.fetch("x${q}_start + " + at + " * $x_channels + channel$q", "x${q}_layer") +
                                      " & (inside$q & counts$j & 0u - uint(" + at + " < $x_width))"));
  tiles.draw(R"($shifts
  for (uint line = first / $y_width; line * $y_width < last; line++) {
    uint image = line, start = line * $y_width, end = min($y_width, last - start);
    $find_lines
    for (uint k = max(first, start) - start; k < end; k += 4u) {
      $bounds$products
    }
  })");
}

}  // namespace weft::webgl
