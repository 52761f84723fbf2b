// The geometry of windows, and the convolutions that simply loop over them.
#include "backend/gpu/kernels/kernels.h"

namespace weft::gpu {

ConvShapes::ConvShapes(const Emitter& out, const Task& task) {
  const GraphNode& node = out.node(task);
  std::tie(x, y) = convolution_images(out.graph, node);
  groups = node.as<ConvAttrs>().groups;
  group_inputs = x.back() / groups;
  group_outputs = y.back() / groups;
  taps = (node.is(Prim::ConvGradFilter) ? node.shape() : out.operand_shape(task, 1)).drop_last(2).elements();
}

WindowFacts define_window(KernelSource& source, const Window& window, const Shape& x, const Shape& y) {
  constexpr std::int64_t kMostUnrolledTaps = 27;
  WindowFacts facts{1, false};
  std::string corner, step, inside, reader, has_reader;
  std::int64_t x_inner = 1, y_inner = 1;
  for (int axis = x.rank() - 3; axis >= 0; --axis) {
    const std::int64_t reach =
        (y[axis + 1] - 1) * window.stride[axis] + std::int64_t{window.size[axis] - 1} * window.dilation[axis];
    const bool padded = window.pad[axis] > 0 || reach - window.pad[axis] >= x[axis + 1];
    source.set_size("x_size", x[axis + 1]).set_size("y_size", y[axis + 1]).set_size("pad", window.pad[axis]);
    source.set_size("x_inner", x_inner).set_size("y_inner", y_inner).set("stride", window.stride[axis]);
    source.set("shift", fmt::format("tap / {}u % {}u * {}u", facts.taps, window.size[axis], window.dilation[axis]));
    source.set("start", source.expand("(pixel / $y_inner % $y_size * $stride - $pad)"));
    source.set("scaled", source.expand("(pixel / $x_inner % $x_size + $pad - $shift)"));
    corner += source.expand(" + $start * $x_inner");
    step += source.expand(" + $shift * $x_inner");
    if (padded) inside += source.expand(" & u32($start + $shift < $x_size)");
    reader += source.expand(" + $scaled / $stride * $y_inner");
    has_reader += source.expand(" & u32($scaled % $stride == 0u) & u32($scaled < $y_size * $stride)");
    facts = {facts.taps * window.size[axis], facts.padded || padded};
    x_inner *= x[axis + 1];
    y_inner *= y[axis + 1];
  }
  source.set("corner", corner).set("step", step).set("inside", inside).set("reader", reader);
  source.set("has_reader", has_reader).set_size("x_pixels", x_inner).set_size("y_pixels", y_inner);
  source.set("taps", facts.taps).set("unrolled", facts.taps <= kMostUnrolledTaps ? "" : " 1");
  source.set("over_taps", source.expand("/*unroll$unrolled*/ for (var tap: u32 = 0u; tap < $taps; tap++)"));
  // `tap_source` adds a term of the pixel alone to a term of the tap alone, so that the compiler can hoist either out
  // of a loop.
  source.add(R"(fn tap_source(pixel: usize, tap: usize) -> usize {
  return (pixel / $y_pixels * $x_pixels$corner) + (0u$step);
}
fn tap_is_inside(pixel: usize, tap: usize) -> bool { return bool(1u$inside); }
fn tap_reader(pixel: usize, tap: usize) -> usize { return pixel / $x_pixels * $y_pixels$reader; }
fn tap_has_reader(pixel: usize, tap: usize) -> bool { return bool(1u$has_reader); })");
  return facts;
}

void emit_direct_convolution(Emitter& out, const Task& task) {
  const GraphNode& node = out.node(task);
  const ConvShapes shapes(out, task);
  const int width = shapes.group_inputs * shapes.group_outputs == 1 ? width_for(shapes.groups) : 1;
  const auto describe = [&](KernelSource& source) {
    define_window(source, node.as<ConvAttrs>().window, shapes.x, shapes.y);
    source.set("first", source.reader(task.operands[0].value, width));
    source.set("second", source.reader(task.operands[1].value, width));
    source.set("inputs", shapes.group_inputs).set("outputs", shapes.group_outputs);
    source.set("x_channels", shapes.x.back()).set("y_channels", shapes.y.back());
  };
  if (node.is(Prim::ConvGradFilter)) {
    const auto term = [&](KernelSource& source) {
      describe(source);
      return source.expand(R"(
  let tap: usize = o / ($inputs * $y_channels);
  let channel: usize = o % $y_channels;
  var part: $V;
  $each { part$e = 0.0f; }
  if (tap_is_inside(r, tap)) {
    let x: $V = $first(tap_source(r, tap) * $x_channels + channel / $outputs * $inputs + o / $y_channels % $inputs);
    let dy: $V = $second(r * $y_channels + channel);
    $each { part$e = x$e * dy$e; }
  }
  return part;)");
    };
    return emit_reduction(
        out, task, {task.count, shapes.y.drop_last(1).elements(), true, width, DType::Float32, ReduceOp::Sum, term});
  }
  KernelSource source(out);
  describe(source);
  // Selecting, unlike branching, lets the loads of all taps be in flight at once.
  out.map_elements(source, task, width,
                   node.is(Prim::Conv) ? R"(
  let channel: usize = i % $y_channels;
  var total: $V;
  $each { total$e = 0.0f; }
  $over_taps {
    let inside: bool = tap_is_inside(i / $y_channels, tap);
    let start: usize = select(usize(0), tap_source(i / $y_channels, tap), inside) * $x_channels;
    for (var c: u32 = 0u; c < $inputs; c++) {
      let x: $V = $first(start + channel / $outputs * $inputs + c);
      let weight: $V = $second((tap * $inputs + c) * $y_channels + channel);
      $each { total$e += select(0.0f, x$e, inside) * weight$e; }
    }
  }
  return total;)"
                                       : R"(
  let start: usize = i % $x_channels / $inputs * $outputs;
  var total: $V;
  $each { total$e = 0.0f; }
  $over_taps {
    if (!tap_has_reader(i / $x_channels, tap)) { continue; }
    for (var c: u32 = 0u; c < $outputs; c++) {
      let dy: $V = $first(tap_reader(i / $x_channels, tap) * $y_channels + start + c);
      let weight: $V = $second((tap * $inputs + i % $inputs) * $y_channels + start + c);
      $each { total$e += dy$e * weight$e; }
    }
  }
  return total;)");
}

}  // namespace weft::gpu
