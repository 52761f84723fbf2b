#include "backend/gpu/kernels/kernels.h"

namespace weft::gpu {
namespace {

// Declares `first_maximum(pixel, channel)` for an output pixel, which gives the tap of the window's first maximum, or
// -1 if the whole window is padding.
void define_first_maximum(KernelSource& source, ValueId x, int width) {
  source.set("x", source.reader(x, width)).set_element(DType::Float32, width).set("I", type_name(DType::Int32, width));
  source.add(R"(fn first_maximum(pixel: usize, channel: usize) -> $I {
  var best: $I;
  var largest: $V;
  $each { best$e = -1; largest$e = from_bits(0xff800000u); }
  $over_taps {
    if (!tap_is_inside(pixel, tap)) { continue; }
    let value: $V = $x(tap_source(pixel, tap) * $channels + channel);
    $each {
      let beats: bool = compared((value$e > largest$e), value$e, 0.0f, false);
      best$e = select(best$e, i32(tap), beats || best$e < 0);
      largest$e = select(largest$e, value$e, beats);
    }
  }
  return best;
})");
}

// Declares `share_of(pixel)`: one over the number of an output's taps that are inside.
void define_share(KernelSource& source, const Window& window, const Shape& x, const Shape& y, bool padded) {
  std::string counts;
  for (int axis = 0; axis < x.rank() - 2; ++axis) {
    source.set("size", window.size[axis]);
    if (!padded) {
      counts += source.expand("count *= $size; ");
      continue;
    }
    source.set_size("inner", y.slice(axis + 2, y.rank() - 1).elements()).set_size("y_size", y[axis + 1]);
    source.set_size("x_size", x[axis + 1]).set_size("pad", window.pad[axis]);
    source.set("stride", window.stride[axis]).set("dilation", window.dilation[axis]);
    counts += source.expand(R"({
    var inside: u32 = 0u;
    for (var t: u32 = 0u; t < $size; t++) {
      inside += u32(pixel / $inner % $y_size * $stride - $pad + t * $dilation < $x_size);
    }
    count *= inside;
  })");
  }
  source.set("counts", counts).add(R"(fn share_of(pixel: usize) -> f32 {
  var count: u32 = 1u;
  $counts
  return 1.0f / f32(max(count, 1u));
})");
}

}  // namespace

void emit_pool(Emitter& out, const Task& task) {
  const PoolAttrs& attrs = out.node(task).as<PoolAttrs>();
  const Shape &x = out.operand_shape(task, 0), &y = out.node(task).shape();
  const int width = width_for(x.back());
  KernelSource source(out);
  const WindowFacts facts = define_window(source, attrs.window, x, y);
  source.set_size("channels", x.back());
  if (attrs.op == PoolOp::ArgMax) {
    define_first_maximum(source, task.operands[0].value, width);
    return out.map_elements(source, task, width, R"(
  var best: $V = first_maximum(i / $channels, i % $channels);
  $each { best$e = select(i32(tap_source(i / $channels, usize(best$e)) % $x_pixels), -1, best$e < 0); }
  return best;)");
  }
  const bool averages = attrs.op == PoolOp::Average;
  if (averages) define_share(source, attrs.window, x, y, facts.padded);
  source.set_element(DType::Float32, width).set("x", source.reader(task.operands[0].value, width));
  source.set("identity", averages ? "0.0f" : "from_bits(0xff800000u)");
  source.set("folded", source.expand(averages ? "total$e + value$e" : "select(total$e, value$e, value$e > total$e)"));
  source.set("share", averages ? "share_of(pixel)" : "1.0f");
  out.map_elements(source, task, width, R"(
  let pixel: usize = i / $channels;
  var total: $V;
  $each { total$e = $identity; }
  $over_taps {
    let inside: bool = tap_is_inside(pixel, tap);
    let value: $V = $x(select(usize(0), tap_source(pixel, tap), inside) * $channels + i % $channels);
    $each { total$e = select(total$e, $folded, inside); }
  }
  let share: f32 = $share;
  $each { total$e *= share; }
  return total;)");
}

// Each input gathers from the windows that hold it.
void emit_pool_gradient(Emitter& out, const Task& task) {
  const PoolAttrs& attrs = out.node(task).as<PoolAttrs>();
  const Window& window = attrs.window;
  const Shape &x = out.node(task).shape(), &y = out.operand_shape(task, 0);
  const int width = width_for(x.back());
  KernelSource source(out);
  const WindowFacts facts = define_window(source, window, x, y);
  source.set_size("channels", x.back()).set("dy", source.reader(task.operands[0].value, width));
  source.set_element(DType::Float32, width);
  if (attrs.op == PoolOp::Average) {
    define_share(source, window, x, y, facts.padded);
    source.set("add", source.expand("let share: f32 = share_of(reader); $each { total$e += dy$e * share; }"));
  } else if (task.operands[1].dtype == DType::Int32) {
    // Operand 1 holds the positions of the maxima instead of the image; see `max_pool_positions`.
    source.set("positions", source.reader(task.operands[1].value, width)).set("I", type_name(DType::Int32, width));
    source.set("add", source.expand(R"(let best: $I = $positions(reader * $channels + i % $channels);
    $each { total$e += select(0.0f, dy$e, best$e == i32(pixel % $x_pixels)); })"));
  } else {
    define_first_maximum(source, task.operands[1].value, width);
    source.set("add", source.expand(R"(let best: $I = first_maximum(reader, i % $channels);
    $each { total$e += select(0.0f, dy$e, best$e == i32(tap)); })"));
  }
  // The taps that reach an input are a stride apart, unless they are dilated.
  std::string loops, tap = "0u";
  for (int axis = 0; axis < x.rank() - 2; ++axis) {
    const int step = window.dilation[axis] == 1 ? window.stride[axis] : 1;
    source.set("t", "t" + std::to_string(axis)).set("size", window.size[axis]).set("step", step);
    source.set_size("inner", x.slice(axis + 2, x.rank() - 1).elements()).set_size("x_size", x[axis + 1]);
    source.set_size("pad", window.pad[axis] % step + step).set("outer", tap);
    loops += source.expand(
        "/*unroll 1*/ for (var $t: u32 = u32((pixel / $inner % $x_size + $pad) % $step); $t < $size; $t += $step) {\n");
    tap = source.expand("($outer * $size + $t)");
  }
  source.set("loops", loops).set("tap", tap).set("ends", std::string(x.size() - 2, '}'));
  out.map_elements(source, task, width, R"(
  let pixel: usize = i / $channels;
  var total: $V;
  $each { total$e = 0.0f; }
  $loops
    let tap: u32 = $tap;
    if (!tap_has_reader(pixel, tap)) { continue; }
    let reader: usize = tap_reader(pixel, tap);
    let dy: $V = $dy(reader * $channels + i % $channels);
    $add
  $ends
  return total;)");
}

}  // namespace weft::gpu
