#include "backend/webgpu/kernels/window.h"

namespace weft::webgpu {
namespace {

// Declares `first_maximum(pixel, channel)` for an output pixel, which gives an input pixel or `$outside`.
void add_first_maximum(Shader& shader, ValueId x) {
  shader.set("x", shader.reader(x)).add(R"(fn first_maximum(output: u32, channel: u32) -> u32 {
  var best = $outside;
  var largest = from_bits(0xff800000u);
  for (var tap = 0u; tap < $taps; tap++) {
    let pixel = source_pixel(output, tap);
    if (pixel == $outside) { continue; }
    let value = $x(pixel * $channels + channel);
    if (best == $outside) { best = pixel; }
    if (value > largest && !is_nan(value)) { best = pixel; largest = value; }
  }
  return best;
})");
}

void add_tap_count(Shader& shader, const WindowFacts& window) {
  shader.add(!window.padded ? "fn tap_count(output: u32) -> f32 { return f32($taps); }"
                            : R"(fn tap_count(output: u32) -> f32 {
  var count = 0u;
  for (var tap = 0u; tap < $taps; tap++) { count += u32(source_pixel(output, tap) != $outside); }
  return f32(max(count, 1u));
})");
}

}  // namespace

void lower_pool(const Kernel& kernel) {
  const PoolAttrs& attrs = kernel.node().as<PoolAttrs>();
  const Shape& x = kernel.input_shape(0);
  Shader shader(kernel);
  const WindowFacts window = add_window(shader, attrs.window, x, kernel.node().shape());
  shader.set("channels", x.back());
  if (attrs.op == PoolOp::ArgMax) {
    add_first_maximum(shader, kernel.input(0));
    shader.set("image", std::max<std::int64_t>(1, x.slice(1, x.rank() - 1).elements()));
    return map_elements(shader, 1, R"(
  let pixel = first_maximum(i / $channels, i % $channels);
  return select(i32(pixel % $image), -1, pixel == $outside);)");
  }
  const int width = width_for(x.back());
  shader.set("x", shader.reader(kernel.input(0), width));
  if (attrs.op == PoolOp::Max) {
    shader.set("identity", "from_bits(0xff800000u)")
        .set("folded", "select(total, value, value > total)")
        .set("divided", "");
  } else {
    add_tap_count(shader, window);
    shader.set("identity", "0")
        .set("folded", "total + value")
        .set("divided", shader.expand(" / tap_count(i / $channels)"));
  }
  map_elements(shader, width, R"(
  var total = $V($identity);
  for (var tap = 0u; tap < $taps; tap++) {
    let pixel = source_pixel(i / $channels, tap);
    let value = $x(select(pixel, 0u, pixel == $outside) * $channels + i % $channels);
    total = select($folded, total, pixel == $outside);
  }
  return total$divided;)");
}

void lower_pool_gradient(const Kernel& kernel) {
  if (kernel.has_empty_input()) return lower_region(kernel);
  const PoolAttrs& attrs = kernel.node().as<PoolAttrs>();
  const Shape& x = kernel.node().shape();
  Shader shader(kernel);
  const WindowFacts window = add_window(shader, attrs.window, x, kernel.input_shape(0));
  const bool average = attrs.op == PoolOp::Average;
  const int width = average ? width_for(x.back()) : 1;
  shader.set("channels", x.back()).set("dy", shader.reader(kernel.input(0), width));
  average ? add_tap_count(shader, window) : add_first_maximum(shader, kernel.input(1));
  shader.set("share", average ? "dy / tap_count(output)" : "select(0.0, dy, first_maximum(output, channel) == pixel)");
  map_elements(shader, width, R"(
  let pixel = i / $channels;
  let channel = i % $channels;
  var total = $V();
  for (var tap = 0u; tap < $taps; tap++) {
    let output = result_pixel(pixel, tap);
    if (output == $outside) { continue; }
    let dy = $dy(output * $channels + channel);
    total += $share;
  }
  return total;)");
}

}  // namespace weft::webgpu
