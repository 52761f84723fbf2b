#include "backend/webgpu/kernels/window.h"

namespace weft::webgpu {

WindowFacts add_window(Shader& shader, const Window& window, const Shape& x, const Shape& y) {
  WindowFacts facts{1, false, true};
  std::string forward;
  std::string backward;
  std::int64_t x_inner = 1;
  std::int64_t y_inner = 1;
  shader.set("outside", -1);
  for (int axis = x.rank() - 3; axis >= 0; --axis) {
    const std::int64_t reach =
        (y[axis + 1] - 1) * window.stride[axis] + std::int64_t{window.size[axis] - 1} * window.dilation[axis];
    const bool padded = window.pad[axis] > 0 || reach - window.pad[axis] >= x[axis + 1];
    shader.set("x_size", x[axis + 1]).set("y_size", y[axis + 1]).set("x_inner", x_inner).set("y_inner", y_inner);
    shader.set("stride", window.stride[axis]).set("dilation", window.dilation[axis]).set("pad", window.pad[axis]);
    shader.set(
        "shift",
        shader.set("inner", facts.taps).set("size", window.size[axis]).expand("tap / $inner % $size * $dilation"));
    shader.set("test", padded ? shader.expand("inside &= at < $x_size;") : "");
    forward += shader.expand(
        "  at = pixel / $y_inner % $y_size * $stride + $shift - $pad;\n  $test found += at * $x_inner;\n");
    backward += shader.expand(R"(  at = pixel / $x_inner % $x_size + $pad - $shift;
  inside &= (at % $stride == 0u) & (at < $y_size * $stride); found += at / $stride * $y_inner;
)");
    facts = {
        facts.taps * window.size[axis], facts.padded || padded,
        facts.pointwise && !padded && window.size[axis] == 1 && window.pad[axis] == 0 && x[axis + 1] == y[axis + 1]};
    x_inner *= x[axis + 1];
    y_inner *= y[axis + 1];
  }
  const auto declare = [&](const char* name, const std::string& steps, std::int64_t from, std::int64_t to) {
    shader.set("name", name).set("steps", steps).set("from", from).set("to", to);
    shader.add(facts.pointwise ? "fn $name(pixel: u32, tap: u32) -> u32 { return pixel; }"
                               : R"(fn $name(pixel: u32, tap: u32) -> u32 {
  var found = pixel / $from * $to;
  var inside = true;
  var at: u32;
$steps  return select($outside, found, inside);
})");
  };
  declare("source_pixel", forward, y_inner, x_inner);
  if (x_inner > 0) declare("result_pixel", backward, x_inner, y_inner);
  shader.set("taps", facts.taps);
  return facts;
}

}  // namespace weft::webgpu
